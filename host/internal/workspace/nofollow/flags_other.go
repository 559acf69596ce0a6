//go:build !linux

package nofollow

import "golang.org/x/sys/unix"

const passThrough = unix.O_RDONLY
