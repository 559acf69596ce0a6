package openaichat

// details joins OpenRouter's reasoning_details, which stream in pieces and have to return whole.
type details []*detail

type detail struct {
	fields fields
	// textKey names the field that streams. An encrypted detail has none.
	textKey string
	text    []byte
}

// add takes one piece and returns how many bytes of content it had.
func (ds *details) add(piece fields) int {
	var textKey string
	switch piece["type"] {
	case "reasoning.text":
		textKey = "text"
	case "reasoning.summary":
		textKey = "summary"
	}
	if n := len(*ds); n == 0 || !(*ds)[n-1].continuedBy(piece, textKey) {
		*ds = append(*ds, &detail{fields: fields{}, textKey: textKey})
	}
	last := (*ds)[len(*ds)-1]
	for key, value := range piece {
		if _, known := last.fields[key]; !known || (value != nil && value != "") {
			last.fields[key] = value
		}
	}
	text, _ := piece[textKey].(string)
	data, _ := piece["data"].(string)
	last.text = append(last.text, text...)
	return len(text) + len(data)
}

func (d *detail) continuedBy(piece fields, textKey string) bool {
	signature, _ := d.fields["signature"].(string)
	index, _ := d.fields["index"].(float64)
	next, _ := piece["index"].(float64)
	return textKey != "" && textKey == d.textKey && index == next && signature == ""
}

func (ds details) whole() []fields {
	var all []fields
	for _, d := range ds {
		if d.textKey != "" {
			d.fields[d.textKey] = string(d.text)
		}
		all = append(all, d.fields)
	}
	return all
}
