package iceberg

import (
	"strconv"

	ice "github.com/apache/iceberg-go"
)

// The keys of a snapshot's summary that are read too.
const (
	operationKey         = "operation"
	addedDataFiles       = "added-data-files"
	deletedDataFiles     = "deleted-data-files"
	totalDataFiles       = "total-data-files"
	totalDeleteFiles     = "total-delete-files"
	totalRecords         = "total-records"
	totalPositionDeletes = "total-position-deletes"
)

// tally sums up some files.
type tally struct {
	dataFiles, records, bytes                     int64
	deleteFiles, positionDeletes, equalityDeletes int64
}

func (t *tally) add(file ice.DataFile) {
	if size := file.ContentSizeInBytes(); size != nil {
		t.bytes += *size
	} else {
		t.bytes += file.FileSizeBytes()
	}
	switch file.ContentType() {
	case ice.EntryContentData:
		t.dataFiles++
		t.records += file.Count()
	case ice.EntryContentPosDeletes:
		t.deleteFiles++
		t.positionDeletes += file.Count()
	case ice.EntryContentEqDeletes:
		t.deleteFiles++
		t.equalityDeletes += file.Count()
	}
}

// summarize returns the summary of a snapshot, whose parent may be nil.
func summarize(parent *snapshot, added, removed tally) ice.Properties {
	summary := ice.Properties{operationKey: "overwrite"}
	if removed == (tally{}) {
		summary[operationKey] = "append"
	} else if added == (tally{}) {
		summary[operationKey] = "delete"
	}
	count := func(addedKey, removedKey, totalKey string, plus, minus int64) {
		if plus > 0 {
			summary[addedKey] = strconv.FormatInt(plus, 10)
		}
		if minus > 0 {
			summary[removedKey] = strconv.FormatInt(minus, 10)
		}
		var before int64
		if parent != nil {
			before = parent.Summary.GetInt64(totalKey, -1)
		}
		if total := before + plus - minus; before >= 0 && total >= 0 {
			summary[totalKey] = strconv.FormatInt(total, 10)
		}
	}
	count(addedDataFiles, deletedDataFiles, totalDataFiles, added.dataFiles, removed.dataFiles)
	count("added-records", "deleted-records", totalRecords, added.records, removed.records)
	count("added-files-size", "removed-files-size", "total-files-size", added.bytes, removed.bytes)
	count("", "removed-delete-files", totalDeleteFiles, 0, removed.deleteFiles)
	count("", "removed-position-deletes", totalPositionDeletes, 0, removed.positionDeletes)
	count("", "removed-equality-deletes", "total-equality-deletes", 0, removed.equalityDeletes)
	return summary
}
