package search

import (
	"encoding/binary"
	"hash/fnv"
	"math/bits"
	"strings"
	"unicode"

	"github.com/mono-agent/mono-agent/host/textutil/terms"
)

const (
	// familyLetters is how many first letters make two stems relatives, such as "photo" and "photograph".
	familyLetters = 5
	codeBytes     = 5
)

// code stands for a stem: four bytes of hash for its family, and one that tells it from its relatives.
type code [codeBytes]byte

func codeOf(term terms.Term) (c code) {
	family, hash := term.Stem, fnv.New32a()
	if term.Kind == terms.Stop {
		hash.Write([]byte{0}) // "after" is no relative of "afternoon".
	} else if letters := []rune(family); len(letters) > familyLetters && !strings.ContainsFunc(family, unicode.IsDigit) {
		family = string(letters[:familyLetters])
	}
	hash.Write([]byte(family))
	binary.LittleEndian.PutUint32(c[:], hash.Sum32())
	hash.Write([]byte(term.Stem[len(family):]))
	c[codeBytes-1] = byte(hash.Sum32() % 251)
	return c
}

// posting is one term in one entry.
type posting struct {
	family uint32
	// rest has the entry's index in its top 23 bits, then a bit for the entry's first word, then the code's last byte.
	rest uint32
}

const (
	opensBit   = 1 << 8
	entryShift = 9
)

func (p posting) entry() int      { return int(p.rest >> entryShift) }
func (p posting) opens() bool     { return p.rest&opensBit != 0 }
func (p posting) is(c code) bool  { return byte(p.rest) == c[codeBytes-1] }
func familyOf(code []byte) uint32 { return binary.LittleEndian.Uint32(code) }

// postings is a segment's inverted index. It is made on loading, by a counting sort, so the database holds only
// rows of entries and an entry is erased with its row.
type postings struct {
	all []posting
	// starts has the place in all of each bucket, and of the end. There is a power of two of buckets.
	starts []uint32
}

func newPostings(records []record) postings {
	size := 0
	for i := range records {
		size += len(records[i].codes) / codeBytes
	}
	buckets := uint32(1) << bits.Len(uint(size/16))
	p := postings{make([]posting, size), make([]uint32, buckets+1)}
	for i := range records {
		for codes := records[i].codes; len(codes) >= codeBytes; codes = codes[codeBytes:] {
			p.starts[familyOf(codes)&(buckets-1)]++
		}
	}
	for b := range buckets {
		p.starts[b+1] += p.starts[b]
	}
	// Each bucket is filled from its end, which leaves its entries in order and its counter at its start.
	for i := len(records) - 1; i >= 0; i-- {
		r := &records[i]
		for at := 0; at < len(r.codes); at += codeBytes {
			one := posting{familyOf(r.codes[at:]), uint32(i)<<entryShift | uint32(r.codes[at+codeBytes-1])}
			if at == 0 && r.words > 0 {
				one.rest |= opensBit
			}
			place := &p.starts[one.family&(buckets-1)]
			*place--
			p.all[*place] = one
		}
	}
	return p
}

// bucket has a family's postings in the order of their entries, among a few of other families.
func (p *postings) bucket(family uint32) []posting {
	b := family & uint32(len(p.starts)-2)
	return p.all[p.starts[b]:p.starts[b+1]]
}
