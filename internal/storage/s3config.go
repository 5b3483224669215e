package storage

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"gopkg.in/ini.v1"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// S3Options say how to reach S3. What is left empty comes from AWS's environment variables, then from its files.
type S3Options struct {
	Endpoint                                   string // such as http://localhost:9000
	Region                                     string
	AccessKeyID, SecretAccessKey, SessionToken string
	Profile                                    string
	InstanceMetadata                           bool // ask EC2, ECS or EKS for a role, if there are no other credentials
}

// S3Prefix starts the name of every database option that Set takes.
const S3Prefix = "ursus.s3."

// Set sets an option by its full name. An unknown name is Unsupported.
func (o *S3Options) Set(key, value string) (err error) {
	switch key {
	case S3Prefix + "endpoint":
		o.Endpoint = value
		if value != "" {
			_, err = parseEndpoint(value)
		}
	case S3Prefix + "region":
		o.Region = value
	case S3Prefix + "access_key_id":
		o.AccessKeyID = value
	case S3Prefix + "secret_access_key":
		o.SecretAccessKey = value
	case S3Prefix + "session_token":
		o.SessionToken = value
	case S3Prefix + "profile":
		o.Profile = value
	case S3Prefix + "instance_metadata":
		if o.InstanceMetadata, err = strconv.ParseBool(value); err != nil {
			return errs.New(errs.Invalid, "%s must be true or false, not %q", key, value)
		}
	default:
		return errs.New(errs.Unsupported, "unknown option %q", key)
	}
	return err
}

// Get returns an option by its full name. The secret key and the session token cannot be read back.
func (o S3Options) Get(key string) (value string, ok bool) {
	value, ok = map[string]string{
		S3Prefix + "endpoint": o.Endpoint, S3Prefix + "region": o.Region, S3Prefix + "profile": o.Profile,
		S3Prefix + "access_key_id": o.AccessKeyID, S3Prefix + "instance_metadata": strconv.FormatBool(o.InstanceMetadata),
	}[key]
	return value, ok
}

// IsS3 reports whether path is an s3:// address.
func IsS3(path string) bool { return strings.HasPrefix(path, "s3://") }

// Bucket splits an s3:// address into its bucket and its key. It sends no request.
func (a Access) Bucket(path string) (*Bucket, string, error) {
	if a.Root != "" {
		return nil, "", errs.New(errs.Denied, "s3:// is turned off by ursus.files.root")
	}
	name, key, _ := strings.Cut(strings.TrimPrefix(path, "s3://"), "/")
	if strings.Contains(name, ":") || s3utils.CheckValidBucketName(name) != nil { // not shown: it may hold user:password@
		return nil, "", errs.New(errs.Invalid, "an S3 address must read s3://bucket/key, with a valid bucket name")
	}
	settings, err := a.s3Settings()
	if err != nil {
		return nil, "", err
	}
	client, err := settings.client()
	return &Bucket{client: client, name: name, uploading: make(chan struct{}, partsInFlight)}, key, err
}

// s3Settings is the options with the environment and the files merged in.
type s3Settings struct {
	S3Options
	file string // holds the profile's credentials, which may be rotated while a job runs
}

func (a Access) s3Settings() (s3Settings, error) {
	env := a.Getenv
	if env == nil {
		env = os.Getenv
	}
	s := s3Settings{S3Options: a.S3}
	if s.AccessKeyID == "" && s.SecretAccessKey == "" && s.Profile == "" {
		s.AccessKeyID, s.SecretAccessKey = env("AWS_ACCESS_KEY_ID"), env("AWS_SECRET_ACCESS_KEY")
		s.SessionToken = cmp.Or(s.SessionToken, env("AWS_SESSION_TOKEN"))
	}
	if (s.AccessKeyID == "") != (s.SecretAccessKey == "") {
		return s, errs.New(errs.Invalid, "S3 needs both an access key id and a secret access key, but only one is set")
	}
	s.Endpoint = cmp.Or(s.Endpoint, env("AWS_ENDPOINT_URL_S3"), env("AWS_ENDPOINT_URL"))
	s.Region = cmp.Or(s.Region, env("AWS_REGION"), env("AWS_DEFAULT_REGION"))
	s.Profile = cmp.Or(s.Profile, env("AWS_PROFILE"), "default")

	known := s.Profile == "default"
	for _, file := range [][2]string{{"AWS_SHARED_CREDENTIALS_FILE", "credentials"}, {"AWS_CONFIG_FILE", "config"}} {
		path := env(file[0])
		if home := cmp.Or(env("HOME"), env("USERPROFILE")); path == "" && home != "" {
			path = filepath.Join(home, ".aws", file[1])
		}
		profile, err := readProfile(path, s.Profile)
		if err != nil {
			return s, err
		}
		known = known || profile != nil
		s.Endpoint, s.Region = cmp.Or(s.Endpoint, profile["endpoint_url"]), cmp.Or(s.Region, profile["region"])
		if s.AccessKeyID != "" || s.file != "" {
			continue
		}
		if profile["role_arn"] != "" {
			return s, errs.New(errs.Unsupported, "the AWS profile %q assumes a role, which is not supported: "+
				"pass the output of `aws configure export-credentials --format env`", s.Profile)
		}
		if cmp.Or(profile["aws_access_key_id"], profile["credential_process"], profile["sso_role_name"]) != "" {
			s.file = path
		}
	}
	if !known && s.AccessKeyID == "" {
		return s, errs.New(errs.Invalid, "the AWS profile %q is in neither the credentials file nor the config file", s.Profile)
	}
	return s, nil
}

func readProfile(path, name string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, ignoreGone(err)
	}
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true}, data)
	if err != nil { // its text would quote a line, perhaps a secret
		return nil, errs.New(errs.Invalid, "%s is not a valid AWS settings file", path)
	}
	for _, title := range []string{name, "profile " + name} {
		if section, err := file.GetSection(title); err == nil {
			return section.KeysHash(), nil
		}
	}
	return nil, nil
}

func parseEndpoint(endpoint string) (*url.URL, error) {
	if !hasScheme(endpoint) {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(strings.TrimSuffix(endpoint, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.String() != u.Scheme+"://"+u.Host {
		return nil, errs.New(errs.Invalid, "an S3 endpoint must read http[s]://host[:port]")
	}
	return u, nil
}

// s3Tries bounds the attempts at one request.
const s3Tries = 5

// Clients are kept because each remembers its buckets' regions and its temporary credentials.
var (
	clientsMu  sync.Mutex
	clients    = map[s3Settings]*minio.Core{}
	transports = sync.OnceValues(func() (*http.Transport, error) { return minio.DefaultTransport(true) })
)

func (s s3Settings) client() (*minio.Core, error) {
	clientsMu.Lock()
	defer clientsMu.Unlock()
	if client := clients[s]; client != nil {
		return client, nil
	}
	endpoint, err := parseEndpoint(cmp.Or(s.Endpoint, "s3.amazonaws.com"))
	if err != nil {
		return nil, err
	}
	transport, err := transports()
	if err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials.New(s.provider()), Secure: endpoint.Scheme == "https", Region: s.Region,
		Transport: fenced{transport}, MaxRetries: s3Tries,
	})
	if err != nil {
		return nil, errs.New(errs.Invalid, "S3 endpoint %s: %w", endpoint, err)
	}
	if len(clients) >= 64 {
		clear(clients)
	}
	clients[s] = client
	return client, nil
}

func (s s3Settings) provider() credentials.Provider {
	switch {
	case s.file != "":
		return &credentials.FileAWSCredentials{Filename: s.file, Profile: s.Profile}
	case s.AccessKeyID == "" && s.InstanceMetadata:
		return &credentials.IAM{Region: s.Region}
	}
	return &credentials.Static{Value: credentials.Value{ // with no key, requests are anonymous
		AccessKeyID: s.AccessKeyID, SecretAccessKey: s.SecretAccessKey, SessionToken: s.SessionToken,
		SignerType: credentials.SignatureV4,
	}}
}
