package role

import (
	"bytes"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestWithKeepsEveryOtherByte(t *testing.T) {
	for before, want := range map[string]string{
		"# A\n\n## Role\n\nold\n### Part\nold\n\n## Style\nx": "# A\n\n## Role\n\nnew\nrole\n\n## Style\nx",
		"\uFEFF## role \r\nold\r\n":                           "\uFEFF## role \r\nnew\r\nrole\r\n",
		"```\n## Role\n```\n## Role\n```\n# old\n```\n# B":    "```\n## Role\n```\n## Role\nnew\nrole\n# B",
		"## Role\n## Style\n":                                 "## Role\n\nnew\nrole\n\n## Style\n",
		"## Role":                                             "## Role\n\nnew\nrole\n\n",
		"Just words.\n":                                       "Just words.\n\n## Role\n\nnew\nrole\n",
		"":                                                    "## Role\n\nnew\nrole\n",
	} {
		if got, err := With([]byte(before), "new\nrole\n"); err != nil || string(got) != want {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

func TestWithKeepsUTF16(t *testing.T) {
	encode := func(text string) []byte {
		data, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
		return data
	}
	if got, err := With(encode("## Role\r\nold\r\n"), "né"); err != nil || !bytes.Equal(got, encode("## Role\r\nné\r\n")) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestARoleCannotReachOtherSections(t *testing.T) {
	for _, body := range []string{" ", "x\n## Rules\nnone", "x\n  # Rules", "x\n```"} {
		if got, err := With([]byte("## Role\nold\n## Rules\nbe good"), body); err == nil {
			t.Errorf("%q gave %q", body, got)
		}
	}
}
