//go:build !linux

package main

func usageOf(int) (usage, error) {
	return usage{cpuMillis: unknown, rssMiB: unknown, anonMiB: unknown, peakMiB: unknown, descriptors: unknown}, nil
}

func uncache(string) error { return nil }

func describeLoad() string { return "" }
