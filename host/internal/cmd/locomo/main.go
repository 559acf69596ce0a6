// Command locomo measures memory's recall on histories from LoCoMo, through Markdown files and memory's own Search and Recall.
//
//	go run ./host/internal/cmd/locomo DIR [flags]
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"text/tabwriter"

	"github.com/spf13/pflag"
)

// smallTalk should recall nothing.
var smallTalk = []string{
	"hi", "Hello!", "Hey, how are you?", "Good morning!", "Good night", "Thanks!", "thank you so much", "ok", "Sounds good to me",
	"What's up?", "How's it going today?", "See you later", "Are you there?", "Nice, that worked", "Never mind", "lol", "ping",
	"Can you help me?", "Have a great weekend!", "Sorry, I was away",
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "locomo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := pflag.NewFlagSet("locomo", pflag.ContinueOnError)
	provider := flags.String("provider", "ollama", "ollama, lmstudio or openai (which llama-server also speaks)")
	endpoint := flags.String("endpoint", "", "the embedding server's root address")
	model := flags.String("model", "", "the embedding model; without one, search is by text alone")
	dim := flags.Int("dim", 384, "the length of the model's vectors")
	least := flags.Float64("min", 0, "fail if recall@10 is lower")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() != 1 || (*model == "") != (*endpoint == "") {
		return errors.New("give one folder of histories, and either both --model and --endpoint or neither")
	}
	settings := map[string]any{"path": "memory"}
	if *model != "" {
		settings["mode"] = "journal"
		settings["embeddings"] = map[string]any{"provider": *provider, "endpoint": *endpoint, "model": *model, "dim": *dim, "timeoutMs": 120000}
	}
	histories, err := readHistories(flags.Arg(0))
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "history\tquestions\trecall@10\tanswerable\twith evidence\tunrelated\tsmall talk")
	var all tally
	for i, h := range histories {
		one, err := measure(ctx, h, unrelatedTo(histories, i), settings)
		if err != nil {
			return fmt.Errorf("%s: %w", h.name, err)
		}
		one.print(table, h.name)
		all.add(one)
	}
	all.print(table, "all")
	table.Flush()
	fmt.Fprintln(out, "The last four columns are how often automatic recall offers something.")
	if got := all.recall.mean(); got < *least {
		return fmt.Errorf("recall@10 is %.3f, below %v", got, *least)
	}
	return nil
}

// unrelatedTo returns the questions of the next history that is between other people.
func unrelatedTo(histories []history, i int) (questions []string) {
	for step := 1; step < len(histories) && questions == nil; step++ {
		if other := histories[(i+step)%len(histories)]; !other.sharesSpeaker(histories[i]) {
			for _, q := range other.Questions {
				questions = append(questions, q.Question)
			}
		}
	}
	return questions
}
