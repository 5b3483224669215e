package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// action is one line of a commit, or one row of a checkpoint. One of its fields is set, or none for a kind of action
// that we do not know. The tags name the fields in JSON and in Parquet alike.
type action struct {
	Protocol *protocol `json:"protocol,omitempty"`
	Metadata *metadata `json:"metaData,omitempty"`
	Txn      *txn      `json:"txn,omitempty"`
	Domain   *domain   `json:"domainMetadata,omitempty"`
	Add      *add      `json:"add,omitempty"`
	Remove   *remove   `json:"remove,omitempty"`

	// These are in no checkpoint that we write.
	Sidecar *namedFile      `json:"sidecar,omitempty" checkpoint:"read"`
	Changes *namedFile      `json:"cdc,omitempty" checkpoint:"no"`
	Info    json.RawMessage `json:"commitInfo,omitempty" checkpoint:"no"` // any JSON at all
}

type protocol struct {
	Reader         int32    `json:"minReaderVersion"`
	Writer         int32    `json:"minWriterVersion"`
	ReaderFeatures []string `json:"readerFeatures,omitzero"`
	WriterFeatures []string `json:"writerFeatures,omitzero"`
}

type metadata struct {
	ID               string            `json:"id"`
	Name             *string           `json:"name,omitempty"`
	Description      *string           `json:"description,omitempty"`
	Format           fileFormat        `json:"format"`
	Schema           string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Created          *int64            `json:"createdTime,omitempty"`
	Configuration    map[string]string `json:"configuration"`
}

type fileFormat struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

type txn struct {
	App     string `json:"appId"`
	Version int64  `json:"version"`
	Updated *int64 `json:"lastUpdated,omitempty"`
}

type domain struct {
	Name          string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

type add struct {
	Path            string             `json:"path"`
	PartitionValues map[string]*string `json:"partitionValues"`
	Size            int64              `json:"size"`
	Modified        int64              `json:"modificationTime"`
	DataChange      bool               `json:"dataChange"`
	Stats           string             `json:"stats,omitempty"`
	Tags            map[string]*string `json:"tags,omitempty"`
	Vector          *deletionVector    `json:"deletionVector,omitempty"`
	BaseRowID       *int64             `json:"baseRowId,omitempty"`
	RowVersion      *int64             `json:"defaultRowCommitVersion,omitempty"`
	Clustering      string             `json:"clusteringProvider,omitempty"`
}

type remove struct {
	Path            string             `json:"path"`
	Deleted         *int64             `json:"deletionTimestamp,omitempty"`
	DataChange      bool               `json:"dataChange"`
	Extended        *bool              `json:"extendedFileMetadata,omitempty"`
	PartitionValues map[string]*string `json:"partitionValues,omitzero"`
	Size            *int64             `json:"size,omitempty"`
	Vector          *deletionVector    `json:"deletionVector,omitempty"`
	BaseRowID       *int64             `json:"baseRowId,omitempty"`
	RowVersion      *int64             `json:"defaultRowCommitVersion,omitempty"`
}

// namedFile is a sidecar of a checkpoint, or a file of the change data feed.
type namedFile struct {
	Path string `json:"path"`
}

// commitInfo is the commitInfo action as we write it.
type commitInfo struct {
	InCommitTime *int64            `json:"inCommitTimestamp,omitempty"`
	Time         int64             `json:"timestamp"`
	Operation    string            `json:"operation"`
	Parameters   map[string]string `json:"operationParameters"`
	ReadVersion  *int64            `json:"readVersion,omitempty"`
	Isolation    string            `json:"isolationLevel"`
	BlindAppend  bool              `json:"isBlindAppend"`
	Metrics      map[string]string `json:"operationMetrics"`
	Engine       string            `json:"engineInfo"`
	ID           string            `json:"txnId"`
	Tags         map[string]string `json:"tags,omitempty"`
	// Actions counts the commit's lines, so that we notice if the file is cut off between two of them.
	Actions int `json:"ursusbridgeActions"`
	// State is lake.Change.State.
	State string `json:"ursusbridgeState,omitempty"`
}

// commit is the actions of one file in JSON.
type commit []action

func damaged(path, format string, args ...any) error {
	return errs.New(errs.Data, "%s is damaged: "+format, append([]any{path}, args...)...)
}

// parseCommit reads one action from each line.
func parseCommit(ctx context.Context, path string, data []byte) (commit, error) {
	claim := newClaim(ctx, path)
	defer claim.Release()
	if err := claim.Grow(lineBytes * int64(bytes.Count(data, []byte("\n")))); err != nil {
		return nil, err
	}
	var actions commit
	number := 0
	for line := range bytes.Lines(data) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var a action
		if err := json.Unmarshal(line, &a); err != nil {
			return nil, damaged(path, "line %d: %w", number, err)
		}
		if lacks := a.lacks(); lacks != "" {
			return nil, damaged(path, "line %d has no %s", number, lacks)
		}
		actions = append(actions, a)
	}
	if len(actions) == 0 {
		return nil, damaged(path, "it is empty")
	}
	if stated := actions.info().Actions; len(actions) < stated {
		return nil, damaged(path, "it has only %d of its %d lines", len(actions), stated)
	}
	return actions, nil
}

// lacks names a field that the action cannot do without, if one is missing.
func (a *action) lacks() string {
	switch {
	case a.Add != nil && a.Add.Path == "", a.Remove != nil && a.Remove.Path == "":
		return "path"
	case a.Protocol != nil && a.Protocol.Reader < 1:
		return "minReaderVersion"
	}
	return ""
}

// info returns those fields of the commit's commitInfo that have our types. Other writers may put anything there.
func (c commit) info() (info commitInfo) {
	for _, a := range c {
		if a.Info != nil {
			_ = json.Unmarshal(a.Info, &info)
			break
		}
	}
	return info
}

// changesRows reports whether the commit does more to the files than rearrange their rows.
func (c commit) changesRows() bool {
	for _, a := range c {
		if a.Add != nil && a.Add.DataChange || a.Remove != nil && a.Remove.DataChange {
			return true
		}
	}
	return false
}

func (c commit) encode() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, a := range c {
		if err := encoder.Encode(a); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// isOn reports whether a property of the table is true.
func (m *metadata) isOn(property string) bool {
	return strings.EqualFold(m.Configuration[property], "true")
}

// number returns a property of the table that is a whole number, or else the fallback.
func (m *metadata) number(property string, fallback int64) int64 {
	n, err := strconv.ParseInt(m.Configuration[property], 10, 64)
	if err != nil {
		return fallback
	}
	return n
}
