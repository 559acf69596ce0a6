package localnetwork

import (
	"net"
	"net/url"
	"os"
	"syscall"
	"testing"
)

func TestHintIsOnlyForAnUnreachableLANAddressOnMacOS(t *testing.T) {
	for _, test := range []struct {
		goos, address string
		errno         syscall.Errno
		expected      bool
	}{
		{"darwin", "192.168.1.20", syscall.EHOSTUNREACH, true},
		{"darwin", "fe80::1", syscall.EHOSTUNREACH, true},
		{"darwin", "192.168.1.20", syscall.ECONNREFUSED, false},
		{"darwin", "203.0.113.1", syscall.EHOSTUNREACH, false},
		{"linux", "192.168.1.20", syscall.EHOSTUNREACH, false},
	} {
		dialErr := &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(test.address)}, Err: os.NewSyscallError("connect", test.errno)}
		if result := getHintFor(test.goos, &url.Error{Err: dialErr}); (result != "") != test.expected {
			t.Errorf("%+v: hint = %q", test, result)
		}
	}
}
