package iceberg

import (
	"maps"
	"slices"
	"time"

	ice "github.com/apache/iceberg-go"
	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// The table's properties that bound its old metadata files.
const (
	deleteAfterCommit   = "write.metadata.delete-after-commit.enabled"
	previousVersionsMax = "write.metadata.previous-versions-max"
	defaultPrevious     = 100
)

// update is what one commit changes in a table's metadata: either it adds a snapshot, or it expires some.
type update struct {
	plan       *plan
	snapshot   *snapshot
	properties ice.Properties // those that it sets

	expired map[int64]bool
}

// blankMetadata is what a new table's first commit builds on.
func blankMetadata(version int, uuid, location string, access storage.Access) *metadata {
	m := &metadata{
		access:          access,
		version:         version,
		uuid:            uuid,
		location:        location,
		lastPartitionID: ice.PartitionDataIDStart - 1,
		properties:      ice.Properties{},
	}
	m.doc.set("format-version", version)
	m.doc.set("table-uuid", uuid)
	m.doc.set("location", location)
	m.doc.set("default-sort-order-id", 0)
	m.doc.push("sort-orders", unsortedOrder())
	return m
}

func unsortedOrder() map[string]any { return map[string]any{"order-id": 0, "fields": []any{}} }

func (m *metadata) isBlank() bool { return m.schema == nil }

func (u *update) addsSchema(base *metadata) bool {
	return !slices.ContainsFunc(base.schemas, func(s *schema) bool { return s.ID == u.plan.schema.ID })
}

func (u *update) addsSpec(base *metadata) bool { return base.specs[u.plan.spec.ID()] == nil }

// mainRef returns the main branch at the new snapshot, with the retention that it had.
func (u *update) mainRef(base *metadata) ref {
	refs, _ := base.refs() // They were decoded when the file was parsed.
	main := refs[mainBranch]
	main.SnapshotID = u.snapshot.ID
	main.Type = "branch"
	return main
}

// applyTo returns the next metadata file, and the earlier ones that its log no longer lists.
func (u *update) applyTo(base *metadata) (doc document, dropped []string, err error) {
	doc = slices.Clone(base.doc)
	if u.snapshot != nil {
		u.applyDefinition(&doc, base)
		u.applySnapshot(&doc, base)
	} else {
		u.applyExpiry(&doc)
		doc.set("last-updated-ms", max(time.Now().UnixMilli(), base.lastUpdated+1))
	}
	if base.isBlank() {
		return doc, nil, nil
	}
	type previous struct {
		Timestamp int64  `json:"timestamp-ms"`
		File      string `json:"metadata-file"`
	}
	var log []previous
	if err := doc.decode("metadata-log", &log); err != nil {
		return nil, nil, damaged(base.path, err)
	}
	log = append(log, previous{Timestamp: base.lastUpdated, File: base.path})
	for len(log) > max(base.properties.GetInt(previousVersionsMax, defaultPrevious), 1) {
		dropped = append(dropped, log[0].File)
		log = log[1:]
	}
	doc.set("metadata-log", log)
	return doc, dropped, nil
}

func (u *update) applyDefinition(doc *document, base *metadata) {
	p := u.plan
	// The oldest tables have only the current schema and spec, outside any list.
	if !base.isBlank() && doc.get("schemas") == jsondoc.Null {
		doc.push("schemas", base.schema.Schema)
	}
	if !base.isBlank() && doc.get("partition-specs") == jsondoc.Null {
		doc.push("partition-specs", base.spec)
	}
	if u.addsSchema(base) {
		doc.push("schemas", p.schema.Schema)
	}
	if u.addsSpec(base) {
		doc.push("partition-specs", p.spec)
	}
	if p.version == 1 {
		doc.set("schema", p.schema.Schema)
	}
	doc.set("current-schema-id", p.schema.ID)
	doc.set("last-column-id", max(base.lastColumnID, p.lastColumnID))
	doc.set("default-spec-id", p.spec.ID())
	doc.set("last-partition-id", max(base.lastPartitionID, p.spec.LastAssignedFieldID()))
	properties := ice.Properties{}
	maps.Copy(properties, base.properties)
	maps.Copy(properties, u.properties)
	doc.set("properties", properties)
}

func (u *update) applySnapshot(doc *document, base *metadata) {
	s := u.snapshot
	refs, _ := base.refs()
	refs[mainBranch] = u.mainRef(base)
	doc.set("refs", refs)
	doc.set("current-snapshot-id", s.ID)
	doc.set("last-updated-ms", s.Timestamp)
	if base.version > 1 {
		doc.set("last-sequence-number", s.Sequence)
	}
	if s.FirstRowID != nil {
		doc.set("next-row-id", *s.FirstRowID+*s.AddedRows)
	}
	doc.push("snapshots", s)
	doc.push("snapshot-log", logEntry{Timestamp: s.Timestamp, SnapshotID: s.ID})
}

func (u *update) applyExpiry(doc *document) {
	stays := func(element string) bool { return !u.expired[gjson.Get(element, "snapshot-id").Int()] }
	for _, key := range []string{"snapshots", "statistics", "partition-statistics"} {
		doc.keep(key, stays)
	}
	// A gap in the log would make a time within it pick the snapshot before, so all up to the last gap goes.
	var seen, lastGap int
	jsondoc.Each(doc.get("snapshot-log"), func(_, entry string) bool {
		seen++
		if !stays(entry) {
			lastGap = seen
		}
		return true
	})
	doc.keep("snapshot-log", func(string) bool {
		lastGap--
		return lastGap < 0
	})
}
