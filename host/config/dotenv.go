package config

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/configfile/dotenv"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// variable is an environment variable. Only one from the .env file has a file and line.
type variable struct {
	value string
	at    origin
}

func exported(environ []string) map[string]variable {
	env := make(map[string]variable, len(environ))
	for _, pair := range environ {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			env[name] = variable{value, origin{variable: name}}
		}
	}
	return env
}

// readEnvFile adds the variables of the .env file that are not exported already.
func (l *loader) readEnvFile(required bool) {
	at := origin{file: l.cfg.EnvFile}
	text, err := textutil.Read(at.file, maxFileBytes)
	switch {
	case err == nil:
	case errors.Is(err, fs.ErrNotExist):
		if required {
			l.report(at.problem("", "the env file does not exist", "Create it, or correct --env-file."))
		}
	case !required && isDir(at.file):
		// Python users keep a virtual environment under this name.
		l.warn(at, "", "this is a folder, so no variables were read", "Name a file of variables with --env-file.")
	default:
		l.unreadable(at.file, err)
	}
	variables, warnings := dotenv.Parse(text)
	for _, w := range warnings {
		l.warn(at.onLine(w.Line), w.Name, w.Message, w.Fix)
	}
	for name, written := range variables {
		v := variable{written.Value, origin{at.file, written.Line, name}}
		if isCredentialVariable(name) {
			l.addSecret(v.value)
			l.addSecret(l.cfg.Getenv(name))
		}
		l.addURLSecrets(v.value)
		if _, isExported := l.cfg.env[name]; !isExported {
			l.cfg.env[name] = v
		}
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
