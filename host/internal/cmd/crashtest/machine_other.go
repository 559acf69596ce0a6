//go:build !linux

package main

import "errors"

func isolate(string) error       { return errors.ErrUnsupported }
func fillDisk(string, int) error { return errors.ErrUnsupported }
func freeDisk(string) error      { return errors.ErrUnsupported }
