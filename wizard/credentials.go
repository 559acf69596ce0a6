package wizard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

// addCloud gets a credential for a cloud provider, and returns its id.
func (w *wizard) addCloud() (provider string, err error) {
	var options []option
	for _, source := range w.sources {
		if !source.Local {
			options = append(options, option{source.Provider, source.Provider, credentialHint(source)})
		}
	}
	err = w.run(
		step{ask: func() error { return w.into(&provider, question{title: "Which provider?", options: fixed(options...)}) }},
		step{ask: func() error { return w.askCredential(provider) }},
	)
	return provider, err
}

func credentialHint(source scaffold.Source) string {
	switch {
	case source.Credential != "":
		return "replaces " + source.Credential
	case !auth.TakesKey(source.Provider):
		return "sign in with a ChatGPT plan"
	case auth.CanSignIn(source.Provider):
		return "sign in, or API key"
	}
	return "API key"
}

func (w *wizard) askCredential(provider string) error {
	const signIn, key = "sign-in", "key"
	variable, way := w.c.KeyVariable(provider), key
	options := []option{{signIn, "Sign in with a browser", "stored now, outside this folder"}}
	if variable != "" {
		options = append(options, option{key, "Paste a key", "goes into .env"})
	}
	return w.run(
		step{when: func() bool { return auth.CanSignIn(provider) }, ask: func() error {
			way = signIn
			return w.into(&way, question{title: "How should it reach " + provider + "?", options: fixed(options...)})
		}},
		step{ask: func() error {
			if w.sources = nil; way == signIn {
				return w.signIn(provider)
			}
			return w.askKey(provider, variable, required("paste the key, or go back"))
		}},
	)
}

func (w *wizard) askKey(provider, variable string, check func(string) error) error {
	help := "It goes into .env as " + variable + ", which only you can read and git ignores."
	if check("") == nil {
		help += " Leave it empty if the server needs none."
	}
	key, err := w.ask(question{title: "API key for " + provider, help: help, secret: true, check: func(key string) error {
		return cmp.Or(check(key), scaffold.CheckSecret(key))
	}})
	if key != "" {
		w.c.Secrets[variable] = key
	}
	return err
}

func (w *wizard) signIn(provider string) error {
	cfg, err := w.c.Config()
	if err != nil {
		return err
	}
	w.ui.close()
	w.ui, w.proven = closed{}, nil
	err = w.terminal.SignIn(w.ctx, cfg, provider)
	if w.ctx.Err() != nil || w.open() != nil {
		return ErrCancelled
	}
	return err
}

// closed stands in for a ui that has given the terminal away.
type closed struct{ ui }

func (closed) close() {}

// addServer notes a server of the person's own, and returns its id.
func (w *wizard) addServer() (id string, err error) {
	var address string
	kinds := fixed(
		option{"custom", "OpenAI-compatible", "vLLM, LiteLLM, a gateway"},
		option{"ollama", "Ollama", ""}, option{"lmstudio", "LM Studio", ""}, option{"llamacpp", "llama.cpp", ""},
	)
	err = w.run(
		step{ask: func() error { return w.into(&id, question{title: "What kind of server is it?", options: kinds}) }},
		step{ask: func() error {
			check := func(address string) error {
				trial := w.c.Clone()
				return cmp.Or(required("type its address")(address), trial.AddServer(id, address))
			}
			if err := w.into(&address, question{title: "What is its address?", help: "Such as http://192.168.1.20:8000", check: check}); err != nil {
				return err
			}
			w.sources = nil
			return w.c.AddServer(id, address)
		}},
		step{when: func() bool { return w.c.KeyVariable(id) != "" }, ask: func() error {
			return w.askKey("this server", w.c.KeyVariable(id), func(string) error { return nil })
		}},
	)
	return id, err
}

// copyStep offers to put the credentials that only the shell has into .env.
func (w *wizard) copyStep() step {
	var found map[string]string
	answer := "yes"
	return step{
		when: func() bool {
			// An earlier answer is asked again, since the models may have changed.
			maps.DeleteFunc(w.c.Secrets, func(name, value string) bool { return w.copied[name] == value })
			found = w.c.ShellOnly()
			return len(found) > 0
		},
		ask: func() error {
			err := w.into(&answer, question{
				title:   "Copy " + strings.Join(slices.Sorted(maps.Keys(found)), ", ") + " into .env?",
				help:    "Only this shell has it, and the background service does not get your shell's variables.",
				options: fixed(option{"yes", "Yes, copy it", "only you can read .env, and git ignores it"}, option{"no", "No", "the agent works only from a shell that has it"}),
			})
			if err == nil && answer == "yes" {
				w.copied = found
				maps.Copy(w.c.Secrets, found)
			}
			return err
		},
	}
}
