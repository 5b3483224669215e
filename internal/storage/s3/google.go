package s3

import (
	"cmp"
	"context"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/hostenv"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// GoogleScheme starts an address in Google Cloud Storage, which is reached through its S3 interface.
const GoogleScheme = "gs://"

// The names of its options. Package driver exports and documents them.
const (
	GoogleOptionPrefix          = "ursus.gcs."
	OptionGoogleEndpoint        = GoogleOptionPrefix + "endpoint"
	OptionGoogleAccessKeyID     = GoogleOptionPrefix + "access_key_id"
	OptionGoogleSecretAccessKey = GoogleOptionPrefix + "secret_access_key"
)

// The variables that stand in for options that are not set.
const (
	googleEndpointVariable = "URSUSBRIDGE_GCS_ENDPOINT"
	googleKeyIDVariable    = "URSUSBRIDGE_GCS_ACCESS_KEY_ID"
	googleSecretVariable   = "URSUSBRIDGE_GCS_SECRET_ACCESS_KEY"
)

const (
	googleEndpoint = "https://storage.googleapis.com"
	googleRegion   = "auto"
)

// GoogleOptions say how to reach Google Cloud Storage. They share nothing with Options, with AWS's variables or with
// its files, so that no key for one store goes to the other.
type GoogleOptions struct {
	Endpoint                     string
	AccessKeyID, SecretAccessKey string // an HMAC key; without one, requests are anonymous
}

// Set sets an option by its full name. An unknown name is Unsupported.
func (o *GoogleOptions) Set(key, value string) error {
	switch key {
	case OptionGoogleEndpoint:
		if _, err := parseEndpoint(cmp.Or(value, googleEndpoint)); err != nil {
			return err
		}
		o.Endpoint = value
	case OptionGoogleAccessKeyID:
		o.AccessKeyID = value
	case OptionGoogleSecretAccessKey:
		o.SecretAccessKey = value
	default:
		return errs.New(errs.Unsupported, "unknown option %q", key)
	}
	return nil
}

// Get returns an option by its full name. The secret cannot be read back.
func (o GoogleOptions) Get(key string) (value string, ok bool) {
	value, ok = map[string]string{OptionGoogleEndpoint: o.Endpoint, OptionGoogleAccessKeyID: o.AccessKeyID}[key]
	return value, ok
}

// googleClient returns a client for which the SDK loads nothing.
func googleClient(o GoogleOptions, tuning Tuning) (*client, error) {
	clientsMu.Lock()
	defer clientsMu.Unlock()
	hostenv.Sync()
	o.Endpoint = cmp.Or(o.Endpoint, os.Getenv(googleEndpointVariable), googleEndpoint)
	if o.AccessKeyID == "" && o.SecretAccessKey == "" {
		o.AccessKeyID = os.Getenv(googleKeyIDVariable)
		o.SecretAccessKey = os.Getenv(googleSecretVariable)
	}
	return clientFor(clientKey{options: Options{Tuning: tuning}, google: o}, func() (*client, error) {
		return newGoogleClient(o, tuning)
	})
}

func newGoogleClient(o GoogleOptions, tuning Tuning) (*client, error) {
	if (o.AccessKeyID == "") != (o.SecretAccessKey == "") {
		return nil, errs.New(errs.Invalid, "gs:// needs both an access key id and a secret, but only one is set")
	}
	endpoint, err := parseEndpoint(o.Endpoint)
	if err != nil {
		return nil, err
	}
	c := &client{region: googleRegion, pace: &detach.Pace{}}
	if o.AccessKeyID != "" {
		c.credentials = credentials.NewStaticCredentialsProvider(o.AccessKeyID, o.SecretAccessKey, "")
	}
	c.api = sdk.New(sdk.Options{
		BaseEndpoint:                 aws.String(endpoint.String()),
		UsePathStyle:                 true,
		Region:                       googleRegion,
		Credentials:                  c.credentials,
		HTTPClient:                   newHTTPClient(newBuildableClient(tuning.Stall).GetTransport(), c.pace),
		Retryer:                      aws.NopRetryer{},
		ContinueHeaderThresholdBytes: -1,
		RequestChecksumCalculation:   aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation:   aws.ResponseChecksumValidationWhenRequired,
		APIOptions:                   []func(*middleware.Stack) error{leaveEncodingUnsigned},
	})
	return c, nil
}

// leaveEncodingUnsigned sets Accept-Encoding only after the signature is made. Google's front end changes that header,
// and a signature over it would then fail.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	const header = "Accept-Encoding"
	remove := headerStep("RemoveAcceptEncoding", func(r *smithyhttp.Request) { r.Header.Del(header) })
	restore := headerStep("RestoreAcceptEncoding", func(r *smithyhttp.Request) { r.Header.Set(header, "identity") })
	if err := stack.Finalize.Insert(remove, "Signing", middleware.Before); err != nil {
		return err
	}
	return stack.Finalize.Insert(restore, "Signing", middleware.After)
}

func headerStep(name string, change func(*smithyhttp.Request)) middleware.FinalizeMiddleware {
	return middleware.FinalizeMiddlewareFunc(name, func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		if request, ok := in.Request.(*smithyhttp.Request); ok {
			change(request)
		}
		return next.HandleFinalize(ctx, in)
	})
}

// googleStore refuses every write that needs a condition. Google applies If-Match and If-None-Match only to reads,
// so a lock or a commit there could succeed for two jobs at once.
type googleStore struct{ Store }

// NewGoogleStore returns the store of the bucket that a gs:// address names. It sends no request.
func NewGoogleStore(address string, options GoogleOptions, like Options) (storage.Store, error) {
	name, _ := Split(address)
	tuning := like.withDefaults()
	client, err := googleClient(options, tuning)
	if err != nil {
		return nil, err
	}
	bucket, err := newBucket(GoogleScheme, name, client, tuning, like.names())
	if err != nil {
		return nil, err
	}
	return googleStore{Store{bucket}}, nil
}

func conditionError(dest string) error {
	return errs.New(errs.Unsupported, "cannot write %s safely: Google's S3 interface has no conditional writes, "+
		"so gs:// takes only single files, in the mode that overwrites", dest)
}

func (s googleStore) PublishFile(ctx context.Context, dest string, file storage.NewFile) error {
	if !file.Overwrite {
		return conditionError(dest)
	}
	return s.Store.PublishFile(ctx, dest, file)
}

func (googleStore) LockDirectory(_ context.Context, dest, _ string) (storage.Directory, []string, error) {
	return nil, nil, conditionError(dest)
}

func (googleStore) AttachStage(_ context.Context, dest, _ string) (storage.Stage, error) {
	return nil, conditionError(dest)
}

func (googleStore) CreateFile(_ context.Context, address string) (storage.Sink, error) {
	return nil, conditionError(address)
}

func (googleStore) PutIfAbsent(_ context.Context, address string, _ []byte) error {
	return conditionError(address)
}
