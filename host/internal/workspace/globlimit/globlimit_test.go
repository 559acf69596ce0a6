package globlimit

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	for pattern, expectedValid := range map[string]bool{
		"{src,lib,test}/**/*.{js,jsx,ts,tsx,{c,m}js}":        true,
		"{" + strings.Repeat("name,", 500) + "}":             true,
		strings.Repeat(`\{,\}`, 40):                          true,
		strings.Repeat("{,}", 10):                            false,
		strings.Repeat("{a}", 100):                           false,
		"{x," + strings.Repeat("{a,b}/", 20) + "}":           false,
		"[{]" + strings.Repeat("{,}{,}{,}{,}{,},", 6):        false,
		strings.Repeat("{"+strings.Repeat(",", 255)+"}", 16): false,
	} {
		if err := Check(pattern); (err == nil) != expectedValid {
			t.Errorf("Check(%.60q) = %v", pattern, err)
		}
	}
}
