package s3

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// OptionPrefix starts the name of every option that Set takes.
const OptionPrefix = "ursus.s3."

// The names of the options. Package driver exports and documents them.
const (
	OptionEndpoint         = OptionPrefix + "endpoint"
	OptionRegion           = OptionPrefix + "region"
	OptionAccessKeyID      = OptionPrefix + "access_key_id"
	OptionSecretAccessKey  = OptionPrefix + "secret_access_key"
	OptionSessionToken     = OptionPrefix + "session_token"
	OptionProfile          = OptionPrefix + "profile"
	OptionInstanceMetadata = OptionPrefix + "instance_metadata"
	OptionPartSize         = OptionPrefix + "part_size"
)

// S3's limits on a multipart upload.
const (
	minPartBytes = 5 << 20
	maxPartBytes = 5 << 30
	maxParts     = 10_000
)

// Options say how to reach S3. What is left empty comes from AWS's environment variables, then from its files.
type Options struct {
	Endpoint        string // such as http://localhost:9000
	Region          string
	AccessKeyID     string
	SecretAccessKey string
	SessionToken    string
	Profile         string
	// InstanceMetadata allows asking EC2, ECS or EKS for a role, if there are no other credentials.
	InstanceMetadata bool
	Tuning
	// Names is how the caller spells the options that messages advise. Left empty, they are the database's.
	Names OptionNames
}

// OptionNames holds the words for the options that messages advise.
type OptionNames struct {
	InstanceMetadata string
	PartSize         string
}

func (o Options) names() OptionNames {
	return cmp.Or(o.Names, OptionNames{InstanceMetadata: OptionInstanceMetadata + "=true", PartSize: OptionPartSize})
}

func (n OptionNames) metadataHint() string {
	return "to use the role of this instance, task or pod, set " + n.InstanceMetadata
}

// CheckPartBytes refuses a size of part that S3 does not take. Zero stands for the default.
func (o Options) CheckPartBytes() error {
	if o.PartBytes != 0 && (o.PartBytes < minPartBytes || o.PartBytes > maxPartBytes) {
		return errs.New(errs.Invalid, "%s must be a size from 5MiB to 5GiB, not %d", o.names().PartSize, o.PartBytes)
	}
	return nil
}

// Tuning holds sizes and times. A zero field means its default.
type Tuning struct {
	PartBytes int64         // the size of every part of an upload but the last
	CopyBytes int64         // the most that one request copies
	Backoff   time.Duration // the longest pause before a second attempt; it doubles with each further one
	Stall     time.Duration // how long a connection may move no byte
	Lease     time.Duration // how long a lock must stand still before its holder counts as dead
	Grace     time.Duration // how much longer than detach.Pace says a cancelled job waits for each answer
}

// DefaultPartBytes is the size of an upload's parts, unless an option sets it.
const DefaultPartBytes = 16 << 20

const (
	defaultCopyBytes = 4 << 30 // below the 5 GiB that S3 copies in one request
	defaultBackoff   = 400 * time.Millisecond
	defaultStall     = time.Minute
	defaultLease     = 15 * time.Second
)

// withDefaults fills in the fields that are zero.
func (t Tuning) withDefaults() Tuning {
	return Tuning{
		PartBytes: cmp.Or(t.PartBytes, DefaultPartBytes),
		CopyBytes: cmp.Or(t.CopyBytes, defaultCopyBytes),
		Backoff:   cmp.Or(t.Backoff, defaultBackoff),
		Stall:     cmp.Or(t.Stall, defaultStall),
		Lease:     cmp.Or(t.Lease, defaultLease),
		Grace:     t.Grace,
	}
}

// Set sets an option by its full name. An unknown name is Unsupported.
func (o *Options) Set(key, value string) error {
	switch key {
	case OptionEndpoint:
		return o.setEndpoint(value)
	case OptionRegion:
		o.Region = value
	case OptionAccessKeyID:
		o.AccessKeyID = value
	case OptionSecretAccessKey:
		o.SecretAccessKey = value
	case OptionSessionToken:
		o.SessionToken = value
	case OptionProfile:
		o.Profile = value
	case OptionInstanceMetadata:
		on, err := strconv.ParseBool(value)
		if err != nil {
			return errs.New(errs.Invalid, "%s must be true or false, not %q", key, value)
		}
		o.InstanceMetadata = on
	case OptionPartSize:
		size, err := humanize.ParseBytes(value)
		if err != nil || size < minPartBytes || size > maxPartBytes {
			return errs.New(errs.Invalid, "%s must be a size from 5MiB to 5GiB, not %q", key, value)
		}
		o.PartBytes = int64(size)
	default:
		return errs.New(errs.Unsupported, "unknown option %q", key)
	}
	return nil
}

func (o *Options) setEndpoint(value string) error {
	if value != "" {
		if _, err := parseEndpoint(value); err != nil {
			return err
		}
	}
	o.Endpoint = value
	return nil
}

// Get returns an option by its full name. The secret key and the session token cannot be read back.
func (o Options) Get(key string) (value string, ok bool) {
	value, ok = map[string]string{
		OptionEndpoint:         o.Endpoint,
		OptionRegion:           o.Region,
		OptionProfile:          o.Profile,
		OptionAccessKeyID:      o.AccessKeyID,
		OptionInstanceMetadata: strconv.FormatBool(o.InstanceMetadata),
		OptionPartSize:         strconv.FormatInt(o.withDefaults().PartBytes, 10),
	}[key]
	return value, ok
}

// parseEndpoint reads a bare host as https. Its error does not show the text, which may hold a password.
func parseEndpoint(endpoint string) (*url.URL, error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(strings.TrimSuffix(endpoint, "/"))
	isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isHTTP || u.Host == "" || u.String() != u.Scheme+"://"+u.Host {
		return nil, errs.New(errs.Invalid, "an S3 endpoint must read http[s]://host[:port]")
	}
	return u, nil
}
