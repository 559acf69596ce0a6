package nofollow

import "golang.org/x/sys/unix"

// passThrough also opens a folder that may be entered but not listed.
const passThrough = unix.O_PATH
