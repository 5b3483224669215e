package s3

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

const (
	// renewEarly keeps temporary credentials from expiring while a request is on its way.
	renewEarly = time.Minute
	// rereadKeys is how long a running job takes to notice new keys in a file.
	rereadKeys = time.Second
)

// credentialSource adjusts the credentials that the SDK's loader finds. It keeps instance metadata off,
// runs credential_process as it is written, and follows keys that are rotated in a file.
type credentialSource struct {
	options  Options
	files    sharedFiles
	endpoint sharedEndpoint
}

// loadOptions returns what the loader must know before it looks for credentials.
func (s credentialSource) loadOptions() ([]loadOption, error) {
	load := append(s.endpoint.loadOptions(),
		config.WithAssumeRoleCredentialOptions(s.adjustRole),
		config.WithCredentialsCacheOptions(withEarlyRenewal),
	)
	id, secret := s.options.AccessKeyID, s.options.SecretAccessKey
	token := s.options.SessionToken
	if id == "" && secret == "" && s.options.Profile == "" {
		id, secret = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
		token = cmp.Or(token, os.Getenv("AWS_SESSION_TOKEN"))
	}
	// The loader would pass over half a key, and go on as somebody else.
	if (id == "") != (secret == "") {
		return nil, errs.New(errs.Invalid, "S3 needs both an access key id and a secret access key, but only one is set")
	}
	if id != "" {
		load = append(load, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, secret, token)))
	}
	return load, nil
}

func withEarlyRenewal(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }

// finish returns the provider that signs requests, or nil if they are anonymous.
func (s credentialSource) finish(provider aws.CredentialsProvider) aws.CredentialsProvider {
	switch {
	case s.isForbidden(provider):
		return nil
	case isProcess(provider):
		return s.process()
	case aws.IsCredentialsProvider(provider, credentials.StaticCredentialsProvider{}):
		keys, err := provider.Retrieve(context.Background())
		if err == nil && strings.HasPrefix(keys.Source, "SharedConfigCredentials") {
			return s.rotating(keys)
		}
	}
	return provider
}

// adjustRole does for the credentials that assume a role what finish does for those that sign requests.
func (s credentialSource) adjustRole(role *stscreds.AssumeRoleOptions) {
	client, ok := role.Client.(*sts.Client)
	if !ok {
		return
	}
	options := client.Options()
	switch {
	case s.isForbidden(options.Credentials):
		options.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			hint := s.options.names().metadataHint()
			return aws.Credentials{}, errors.New("the profile's role has no keys to assume it with; " + hint)
		})
	case isProcess(options.Credentials):
		options.Credentials = s.process()
	}
	role.Client = sts.New(options, s.endpoint.forSTS)
}

// isForbidden reports whether a provider would ask a metadata service that the options leave off.
func (s credentialSource) isForbidden(provider aws.CredentialsProvider) bool {
	asksInstance := aws.IsCredentialsProvider(provider, (*ec2rolecreds.Provider)(nil))
	asksContainer := aws.IsCredentialsProvider(provider, (*endpointcreds.Provider)(nil))
	return (asksInstance || asksContainer) && !s.options.InstanceMetadata
}

func isProcess(provider aws.CredentialsProvider) bool {
	return aws.IsCredentialsProvider(provider, (*processcreds.Provider)(nil))
}

// profileLoader returns a function that reads the profile which is chosen now, whatever the environment becomes.
func (s credentialSource) profileLoader() func(context.Context) (config.SharedConfig, error) {
	name := cmp.Or(s.options.Profile, os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), "default")
	return func(ctx context.Context) (config.SharedConfig, error) {
		return config.LoadSharedConfigProfile(ctx, name, func(o *config.LoadSharedConfigOptions) {
			o.ConfigFiles = []string{s.files.config}
			o.CredentialsFiles = []string{s.files.credentials}
		})
	}
}

// rotating rereads the profile's keys, since a job may outlast those that a login tool wrote there.
func (s credentialSource) rotating(keys aws.Credentials) aws.CredentialsProvider {
	loadProfile := s.profileLoader()
	// The cache makes one call at a time.
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		profile, err := loadProfile(ctx)
		if err == nil && profile.Credentials.HasKeys() { // a file without them is being rewritten
			keys = profile.Credentials
		}
		keys.CanExpire = true
		keys.Expires = time.Now().Add(rereadKeys)
		return keys, nil
	}))
}

// process runs the credential_process at the end of the profile's chain of source profiles.
func (s credentialSource) process() aws.CredentialsProvider {
	loadProfile := s.profileLoader()
	run := func(ctx context.Context) (aws.Credentials, error) {
		profile, err := loadProfile(ctx)
		if err != nil {
			return aws.Credentials{}, err
		}
		for profile.Source != nil {
			profile = *profile.Source
		}
		keys, err := processcreds.NewProvider(s.files.restoreQuotes(profile.CredentialProcess)).Retrieve(ctx)
		_, didNotStart := errors.AsType[*exec.Error](err)
		_, failed := errors.AsType[*exec.ExitError](err)
		if err != nil && !didNotStart && !failed {
			// The SDK's error would quote the output, with any secret in it.
			err = errors.New("credential_process did not print JSON with Version 1, AccessKeyId and SecretAccessKey")
		}
		return keys, err
	}
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(run), withEarlyRenewal)
}

// restoreQuotes returns a command as the files spell it. Unlike the AWS CLI, the SDK strips the quotes from a value
// that starts and ends with one, which breaks a command such as "/opt/my tools/login" "night shift".
func (f sharedFiles) restoreQuotes(command string) string {
	for _, path := range []string{f.credentials, f.config} {
		text, _ := os.ReadFile(path) // either may be missing
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(line, "=")
			value = strings.TrimSpace(value)
			isQuoted := value == `"`+command+`"` || value == `'`+command+`'`
			if isQuoted && strings.EqualFold(strings.TrimSpace(name), "credential_process") {
				return value
			}
		}
	}
	return command
}
