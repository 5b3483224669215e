package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/peterh/liner"

	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
)

const (
	// historyVariable names the file of the history. If it is set but empty, none is kept.
	historyVariable = "URSUSBRIDGE_HISTORY"
	historyName     = ".ursusbridge_history"
	privateMode     = 0o600
)

// historyFile has an entry on each line. Shells only append to it, so several may share it.
type historyFile struct {
	path    string
	secrets []string // those of the command line
}

// openHistory returns the file and its latest entries, or nil if no history is wanted.
func openHistory(secrets []string) (*historyFile, []string, error) {
	path, chosen := os.LookupEnv(historyVariable)
	if !chosen {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, nil, err
		}
		path = filepath.Join(home, historyName)
	}
	if path == "" {
		return nil, nil, nil
	}
	h := &historyFile{path, secrets}
	entries, err := h.load()
	if err != nil {
		return nil, nil, err
	}
	return h, entries, nil
}

// open makes the file private, even if it was there already.
func (h *historyFile) open() (*os.File, error) {
	file, err := os.OpenFile(h.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, privateMode)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = file.Chmod(privateMode)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// load also shortens a file that has grown to twice what the editor keeps.
func (h *historyFile) load() ([]string, error) {
	file, err := h.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	all := slices.DeleteFunc(strings.Split(string(text), "\n"), func(entry string) bool {
		return entry == "" || printable(entry, "") != entry
	})
	latest := all[max(len(all)-liner.HistoryLimit, 0):]
	if len(all) < 2*liner.HistoryLimit {
		return latest, nil
	}
	if err := file.Truncate(0); err != nil {
		return nil, err
	}
	_, err = file.WriteString(strings.Join(latest, "\n") + "\n")
	return latest, err
}

// add passes over an entry that may hold a password.
func (h *historyFile) add(entry string) error {
	if mayHoldPassword(entry, h.secrets) {
		return nil
	}
	file, err := h.open()
	if err != nil {
		return err
	}
	_, err = file.WriteString(entry + "\n")
	return errors.Join(err, file.Close())
}

var (
	// secretWord is narrower than secret.IsKey, which would match every PRIMARY KEY.
	secretWord = regexp.MustCompile(`(?i)pass(word|wd|phrase)|pwd|secret|token|credential|authorization|(api|access)_?key`)
	// privateURL matches a URL with a user or a query, either of which may be what grants access.
	privateURL = regexp.MustCompile(`://[^\s'/]*@|(?i)https?://[^']*\?`)
)

func mayHoldPassword(entry string, known []string) bool {
	return sql.MayHoldSecrets(entry) || secretWord.MatchString(entry) || privateURL.MatchString(entry) ||
		secret.Redact(entry, known) != entry
}
