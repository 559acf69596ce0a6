package jsonutil

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
)

// Member is a name and its undecoded value in a JSON object.
type Member struct {
	Name  string
	Value jsontext.Value
}

// ParseObject returns the members of the object in data, in order. On an error it returns no members.
// Like encoding/json, it accepts duplicate names and invalid UTF-8, unless options say otherwise.
func ParseObject(data []byte, options ...jsontext.Options) ([]Member, error) {
	options = append([]jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}, options...)
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), options...)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return nil, errors.New("not a JSON object")
	}
	var members []Member
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String() // the next read invalidates token
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		members = append(members, Member{name, value.Clone()})
	}
	return members, nil
}

// EncodeObject returns the object that has members, in order. It copies each value verbatim.
func EncodeObject(members []Member) jsontext.Value {
	object := []byte{'{'}
	for index, member := range members {
		if index > 0 {
			object = append(object, ',')
		}
		object, _ = jsontext.AppendQuote(object, member.Name) // invalid UTF-8 becomes U+FFFD
		object = append(append(object, ':'), member.Value...)
	}
	return append(object, '}')
}
