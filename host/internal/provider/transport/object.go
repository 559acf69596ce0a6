package transport

import (
	"encoding/json"
	"slices"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// object is a JSON object that keeps its order. Models write arguments in the order of the schema's properties.
type object []jsonutil.Member

// parseObject returns nothing for what is not an object.
func parseObject(data json.RawMessage) object {
	members, _ := jsonutil.ParseObject(data)
	return members
}

func (o object) index(key string) int {
	return slices.IndexFunc(o, func(m jsonutil.Member) bool { return m.Name == key })
}

func (o object) get(key string) json.RawMessage {
	if i := o.index(key); i >= 0 {
		return o[i].Value
	}
	return nil
}

func (o *object) set(key string, value json.RawMessage) {
	if i := o.index(key); i >= 0 {
		(*o)[i].Value = value
		return
	}
	*o = append(*o, jsonutil.Member{Name: key, Value: value})
}

func (o *object) remove(keys ...string) {
	*o = slices.DeleteFunc(*o, func(m jsonutil.Member) bool { return slices.Contains(keys, m.Name) })
}

// fill adds the members of other that o lacks.
func (o *object) fill(other object) {
	for _, m := range other {
		if o.index(m.Name) < 0 {
			*o = append(*o, m)
		}
	}
}

// encode is for strings and lists, which always encode.
func encode[T string | []string | []json.RawMessage](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// decode returns the zero value for data of another type.
func decode[T any](data json.RawMessage) (value T) {
	if json.Unmarshal(data, &value) != nil {
		return *new(T)
	}
	return value
}
