package storage

import (
	"encoding/json"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// JournalName is the file in a dataset's directory that holds its Journal while an export changes it.
const JournalName = "_ursus.journal"

// Journal makes a change of many files one step for List. An export hides its new files, moves them in,
// and then hides the old ones instead. Whenever it dies, deleting what is hidden leaves a whole dataset.
type Journal struct {
	Job    string   `json:"job"`
	Beat   int64    `json:"beat"`   // counts up while a job on S3 lives
	Hidden []string `json:"hidden"` // slash-separated, below the dataset's directory
}

// ParseJournal decodes the journal that was read from path.
func ParseJournal(path string, data []byte) (Journal, error) {
	var j Journal
	if err := json.Unmarshal(data, &j); err != nil {
		return j, errs.New(errs.Data, "%s is damaged: %w", path, err)
	}
	return j, nil
}

// Bytes encodes the journal.
func (j Journal) Bytes() []byte {
	data, _ := json.Marshal(j) // strings and integers always encode
	return data
}

// datasetDirs strips the partition directories from a directory's path, which is empty or ends in a slash.
// It returns every step of the way, since an export's destination may itself be named like a partition.
func datasetDirs(dir string) []string {
	dirs := []string{dir}
	for dir != "" {
		parent, name := splitPath(dir[:len(dir)-1])
		if !strings.Contains(name, "=") {
			break
		}
		dir = parent
		dirs = append(dirs, dir)
	}
	return dirs
}
