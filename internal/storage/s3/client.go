package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/hostenv"
)

// defaultRegion is asked first when none is configured. Its reply names the right one.
const defaultRegion = "us-east-1"

// client is the SDK's client for one set of settings.
type client struct {
	api         *sdk.Client
	credentials aws.CredentialsProvider // nil if requests are anonymous
	region      string                  // as configured
	regions     sync.Map                // the region of each bucket that turned out to lie elsewhere
	pace        *detach.Pace
}

// clientKey holds all that loading a client depends on.
type clientKey struct {
	options     Options
	environment string
	files       string
	google      GoogleOptions // zero for S3
}

// Clients are kept because each holds connections, temporary credentials and its buckets' regions.
var (
	clientsMu sync.Mutex
	clients   = map[clientKey]*client{}
)

const maxClients = 64

func cachedClient(options Options) (*client, error) {
	clientsMu.Lock()
	defer clientsMu.Unlock()
	hostenv.Sync()
	files := findSharedFiles()
	key := clientKey{options: options, environment: awsEnvironment(), files: files.version()}
	return clientFor(key, func() (*client, error) { return loadClient(options, files) })
}

// clientFor returns the client that is kept under a key, or loads it. The caller holds clientsMu.
func clientFor(key clientKey, load func() (*client, error)) (*client, error) {
	if c := clients[key]; c != nil {
		return c, nil
	}
	c, err := load()
	if err != nil {
		return nil, err
	}
	if len(clients) >= maxClients {
		clear(clients)
	}
	clients[key] = c
	return c, nil
}

// awsEnvironment returns AWS's variables and their values as one string.
func awsEnvironment() string {
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
	slices.Sort(variables)
	return strings.Join(variables, "\x00")
}

// sharedFiles are the paths of the two files that hold AWS's profiles.
type sharedFiles struct{ credentials, config string }

// findSharedFiles looks at the home directory of the moment, where the SDK would use that of the program's start.
func findSharedFiles() sharedFiles {
	return sharedFiles{
		credentials: cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()),
		config:      cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()),
	}
}

// version changes when either file does.
func (f sharedFiles) version() string {
	var version strings.Builder
	for _, path := range []string{f.credentials, f.config} {
		fmt.Fprintln(&version, path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			fmt.Fprintln(&version, info.Size(), info.ModTime().UnixNano())
		}
	}
	return version.String()
}

// loadOption is an option of the SDK's loader.
type loadOption = func(*config.LoadOptions) error

func loadClient(options Options, files sharedFiles) (*client, error) {
	// The first pass learns the endpoint, which the second needs while it sets up the credentials.
	cfg, err := loadConfig(options, files, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	if err != nil {
		return nil, err
	}
	source := credentialSource{options: options, files: files, endpoint: sharedEndpoint{cfg.BaseEndpoint}}
	forCredentials, err := source.loadOptions()
	if err != nil {
		return nil, err
	}
	cfg, err = loadConfig(options, files, forCredentials...)
	if err != nil {
		return nil, err
	}
	cfg.Credentials = source.finish(cfg.Credentials)
	transport := cfg.HTTPClient.(*awshttp.BuildableClient).GetTransport() // ours, with AWS_CA_BUNDLE added

	pace := &detach.Pace{}
	var endpointErr error
	api := sdk.NewFromConfig(cfg, func(o *sdk.Options) {
		o.HTTPClient = newHTTPClient(transport, pace)
		o.Retryer = aws.NopRetryer{} // Bucket.send retries
		o.RetryMaxAttempts = 0
		o.ContinueHeaderThresholdBytes = -1 // waiting for "100 Continue" would cost each part a round trip
		endpointErr = useEndpoint(o, cmp.Or(options.Endpoint, aws.ToString(o.BaseEndpoint)))
	})
	return &client{api: api, credentials: cfg.Credentials, region: cfg.Region, pace: pace}, endpointErr
}

// loadConfig reads the environment and the files. It sends no request.
func loadConfig(options Options, files sharedFiles, load ...loadOption) (aws.Config, error) {
	load = append(load,
		config.WithSharedConfigFiles([]string{files.config}),
		config.WithSharedCredentialsFiles([]string{files.credentials}),
		config.WithSharedConfigProfile(options.Profile),
		config.WithRegion(options.Region),
		config.WithDefaultRegion(defaultRegion),
		config.WithHTTPClient(newBuildableClient(options.Stall)),
		config.WithLogger(logging.Nop{}),
		// The mode "auto" would ask the instance metadata service where it is running.
		config.WithDefaultsMode(aws.DefaultsModeLegacy),
		// Many other stores refuse the SDK's newer checksums. Every body that we send has a Content-MD5.
		config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenRequired),
		config.WithResponseChecksumValidation(aws.ResponseChecksumValidationWhenRequired),
	)
	cfg, err := config.LoadDefaultConfig(context.Background(), load...)
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return cfg, errs.New(errs.Invalid, "the AWS profile %q is in neither %s nor %s",
			missing.Profile, files.credentials, files.config)
	}
	if errors.Is(err, config.AssumeRoleTokenProviderNotSetError{}) {
		return cfg, errs.New(errs.Unsupported, "the AWS profile's role needs an MFA code: "+
			"pass the keys that `aws configure export-credentials --format env` prints")
	}
	if err != nil {
		return cfg, errs.New(errs.Invalid, "cannot load the AWS settings: %w", err)
	}
	return cfg, nil
}

// awsEndpoint matches S3's ordinary endpoints, for which the SDK can find that of a bucket's own region.
var awsEndpoint = regexp.MustCompile(`^https://s3([.-][a-z]{2}-[a-z]+-[0-9]+)?\.amazonaws\.com$`)

// useEndpoint points the client at another store, if there is one.
func useEndpoint(o *sdk.Options, endpoint string) error {
	o.BaseEndpoint = nil
	if endpoint == "" {
		return nil
	}
	u, err := parseEndpoint(endpoint)
	if err != nil || awsEndpoint.MatchString(u.String()) {
		return err
	}
	o.BaseEndpoint = aws.String(u.String())
	// Few stores have a host name for each bucket, but Alibaba's takes nothing else.
	o.UsePathStyle = !strings.HasSuffix(u.Hostname(), ".aliyuncs.com")
	return nil
}
