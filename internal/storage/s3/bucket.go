// Package s3 reads and writes objects in S3 and in stores that speak its protocol.
// A call succeeds only once the store has confirmed it, and a write whose reply is lost is settled by looking.
//
// [Bucket] makes the requests: read.go, list.go, write.go, upload.go and remove.go, all through request.go.
// client.go and credentials.go set it up. [Store] builds the storage interface on a Bucket: store.go and table.go read,
// file.go publishes a single file, directory.go and journal.go publish a dataset, and inplace.go serves lake tables.
// google.go reaches Google Cloud Storage.
//
// It uses the AWS SDK's client, and not minio-go. The SDK finds credentials as the AWS CLI does, and it sees an error
// in the body of a 200 reply, which minio-go takes for a finished copy. The SDK's transfer manager is passed over
// because it cannot settle a lost reply, and its retry loop because that hides what became of each attempt.
package s3

import (
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Scheme starts an address, and so does HadoopScheme, which means the same.
const (
	Scheme       = "s3://"
	HadoopScheme = "s3a://"
)

// Bucket is one bucket. It is safe for concurrent use.
type Bucket struct {
	client    *client
	scheme    string // as the caller wrote it
	name      string
	tuning    Tuning
	names     OptionNames
	partSlots *semaphore.Weighted // of the parts in flight
}

// Object describes a stored object.
type Object struct {
	Key  string
	Size int64
	ETag string // without its quotes
	// Modified is set only by a listing.
	Modified time.Time

	writeID string // names the write of ours that made it; a listing leaves it out
}

// bucketName is looser than AWS's rule for new buckets, since old buckets and other stores have such names.
var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,253}[A-Za-z0-9]$`)

// NewBucket returns the bucket of this name. It sends no request.
func NewBucket(name string, options Options) (*Bucket, error) {
	options.Tuning = options.withDefaults()
	client, err := cachedClient(options)
	if err != nil {
		return nil, err
	}
	return newBucket(Scheme, name, client, options.Tuning, options.names())
}

func newBucket(scheme, name string, client *client, tuning Tuning, names OptionNames) (*Bucket, error) {
	if !bucketName.MatchString(name) {
		// The name is not shown, because it may hold user:password@.
		return nil, errs.New(errs.Invalid, "an S3 address must read %sbucket/key, with a valid bucket name", scheme)
	}
	slots := semaphore.NewWeighted(partsInFlight)
	return &Bucket{client: client, scheme: scheme, name: name, tuning: tuning, names: names, partSlots: slots}, nil
}

// Split cuts an address into a bucket's name and a key.
func Split(path string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(path, storage.Scheme(path)), "/")
	return bucket, key
}

// Path returns the address of a key.
func (b *Bucket) Path(key string) string { return b.scheme + b.name + "/" + key }

// Tuning returns the sizes and times that are in force.
func (b *Bucket) Tuning() Tuning { return b.tuning }
