package tui

import "testing"

func TestModelPickerShowsCatalogPrices(t *testing.T) {
	term := startAgent(t).openTerminal()
	term.enter("/model anthropic:claude-haiku-4-5")
	term.see("go to anthropic:claude-haiku-4-5")
	term.keys(ctrlL)
	term.see("million tokens", "$1/$5", "anthropic:claude-fable-5", "$10/$50")
	term.keys("sonnet-5-5\r")
	term.see("go to anthropic:claude-sonnet-5-5")
}
