package main

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// isolate brings up the namespace's loopback, and puts a disk at dir whose size can be changed.
func isolate(dir string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback := must(unix.NewIfreq("lo"))
	loopback.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback), unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=700"))
}

// fillDisk shrinks the disk to what is on it and a few pages more.
func fillDisk(dir string, sparePages int) error {
	for {
		var disk unix.Statfs_t
		if err := unix.Statfs(dir, &disk); err != nil {
			return err
		}
		// It is refused if a file has grown past that size meanwhile.
		if err := resize(dir, fmt.Sprint("nr_blocks=", disk.Blocks-disk.Bfree+uint64(sparePages))); !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
}

func freeDisk(dir string) error { return resize(dir, "size=50%") }

func resize(dir, size string) error { return unix.Mount("tmpfs", dir, "tmpfs", unix.MS_REMOUNT, size) }
