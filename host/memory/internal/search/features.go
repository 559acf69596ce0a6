package search

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/mono-agent/mono-agent/host/memory/internal/dates"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/terms"
)

const (
	// maxIndexedBytes is how much of an entry can be found by its words.
	maxIndexedBytes = 64 << 10
	headerBytes     = 30
)

type traits uint8

const (
	// asks marks an entry that ends in a question. Its answer is in the next one.
	asks traits = 1 << iota
	tellsTime
)

// entry is what ranking knows of a Doc.
type entry struct {
	key     int64
	created int64 // Unix milliseconds
	// words counts its terms, without the stop words.
	words uint32
	// episode numbers the entries of a segment that were written at one sitting.
	episode  int32
	salience uint8
	traits   traits
}

func encodeFeatures(key int64, doc Doc) []byte {
	var words, stops []byte
	var marks traits
	found := terms.Split(textutil.Head(doc.Text, maxIndexedBytes))
	for _, term := range found {
		if c := codeOf(term); term.Kind != terms.Stop {
			words = append(words, c[:]...)
		} else if !bytes.Contains(stops, c[:]) {
			stops = append(stops, c[:]...)
		}
	}
	if text := strings.TrimSpace(doc.Text); strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？") {
		marks |= asks
	}
	if dates.Mentioned(spellings(found)) {
		marks |= tellsTime
	}
	data := make([]byte, 0, headerBytes+len(doc.Audience)+len(words)+len(stops))
	data = binary.LittleEndian.AppendUint64(data, uint64(key))
	data = binary.LittleEndian.AppendUint64(data, uint64(doc.Created.UnixMilli()))
	for _, size := range []int{len(doc.Audience), len(words) / codeBytes, len(stops) / codeBytes} {
		data = binary.LittleEndian.AppendUint32(data, uint32(size))
	}
	data = append(data, byte(min(max(doc.Salience, 0), 1)*255), byte(marks))
	return append(append(append(data, doc.Audience...), words...), stops...)
}

// record is an entry as it is stored.
type record struct {
	entry
	audience []byte
	// codes has the words in order, and then each stop word once.
	codes []byte
	// vector is not part of the features, and is set by the loader.
	vector []byte
}

// decode reads the first record of data.
func (r *record) decode(data []byte) (rest []byte, err error) {
	if len(data) >= headerBytes {
		le := binary.LittleEndian
		r.entry = entry{
			key: int64(le.Uint64(data)), created: int64(le.Uint64(data[8:])), words: le.Uint32(data[20:]),
			salience: data[28], traits: traits(data[29]),
		}
		start := headerBytes + int64(le.Uint32(data[16:]))
		if end := start + (int64(r.words)+int64(le.Uint32(data[24:])))*codeBytes; end <= int64(len(data)) {
			r.audience, r.codes = data[headerBytes:start], data[start:end]
			return data[end:], nil
		}
	}
	return nil, fmt.Errorf("%w: an entry's words cannot be read", ErrDamaged)
}

func spellings(found []terms.Term) []string {
	words := make([]string, len(found))
	for i, term := range found {
		words[i] = term.Text
	}
	return words
}
