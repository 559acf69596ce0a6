package main

import "testing"

func TestATableTooWideForTheTerminalBecomesAList(t *testing.T) {
	const table = "Text.\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n| `a` | `x\\|y` |  | One. |\n"
	if got := listWideTables(table, 80); got != "Text.\n\n- `a` · Type: `x|y` · Meaning: One.\n" {
		t.Errorf("at 80 columns it is %q", got)
	}
	if got := listWideTables(table, 120); got != table {
		t.Errorf("at 120 columns it is %q", got)
	}
}
