//go:build unix

package s3_test

import (
	"crypto/sha1"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

const never = "2999-01-01T00:00:00Z"

// cloud is a home directory, and one server on loopback for S3, STS, SSO and a container's metadata.
// Each key that it hands out says where it came from.
type cloud struct {
	*testing.T
	home, url string
	issued    atomic.Int32
}

var signedBy = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/`)

func newCloud(t *testing.T) *cloud {
	c := &cloud{T: t, home: t.TempDir()}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.url = server.URL
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // so that it is put back
			require.NoError(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", c.home)
	t.Setenv("AWS_ENDPOINT_URL", c.url)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", c.url)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return c
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key, region := "anonymous", ""
	if match := signedBy.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		key, region = match[1], match[2]
	}
	if strings.HasPrefix(r.URL.Path, "/lake/") {
		if strings.HasSuffix(r.URL.Path, "private") {
			s3test.Fail(w, http.StatusForbidden, "AccessDenied")
			return
		}
		w.Header().Set("ETag", `"1"`)
		_, _ = io.WriteString(w, strings.TrimSpace(key+" "+region+" "+r.Header.Get("X-Amz-Security-Token")))
		return
	}
	c.issued.Add(1)
	action := r.FormValue("Action")
	_, role, _ := strings.Cut(r.FormValue("RoleArn"), "/")
	switch {
	case r.URL.Path == "/container":
		_, _ = fmt.Fprintf(w, `{"AccessKeyId": "TASK", "SecretAccessKey": "s", "Token": "t", "Expiration": %q}`, never)
	case r.URL.Path == "/token":
		_, _ = io.WriteString(w, `{"accessToken": "LOGIN", "expiresIn": 3600}`)
	case r.URL.Path == "/federation/credentials":
		_, _ = fmt.Fprintf(w, `{"roleCredentials": {"accessKeyId": "%s-by-%s", "secretAccessKey": "s",
			"sessionToken": "t", "expiration": 4102444800000}}`,
			r.FormValue("role_name"), r.Header.Get("X-Amz-Sso_bearer_token"))
	case role == "" || role == "gone":
		w.WriteHeader(http.StatusNotFound)
	default:
		if token := r.FormValue("WebIdentityToken"); token != "" {
			key = token
		}
		_, _ = fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%s-by-%s</AccessKeyId>
			<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>%s</Expiration>
			</Credentials></%[1]sResult></%[1]sResponse>`, action, role, key, never)
	}
}

// write puts a file below the home directory, for which ~ stands in its text.
func (c *cloud) write(name, text string) {
	path := filepath.Join(c.home, name)
	require.NoError(c, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(c, os.WriteFile(path, []byte(strings.ReplaceAll(text, "~", c.home)), 0o700))
}

// identity returns the key, the region and the session token with which a request reaches S3.
func (c *cloud) identity(options s3.Options) (string, error) {
	options.Backoff = time.Microsecond
	bucket, err := s3.NewBucket(s3test.Bucket, options)
	if err != nil {
		return "", err
	}
	data, _, err := bucket.Get(c.Context(), "whoami")
	return string(data), err
}

func (c *cloud) requireIdentity(want string, options s3.Options) {
	c.Helper()
	got, err := c.identity(options)
	require.NoError(c, err, options.Profile)
	require.Equal(c, want, got, options.Profile)
}

func TestCredentialsComeFromOptionsThenEnvironmentThenFiles(t *testing.T) {
	c := newCloud(t)
	c.requireIdentity("anonymous", s3.Options{})
	c.write(".aws/credentials", `
[default]
aws_access_key_id = FILE
aws_secret_access_key = s
aws_session_token = a#b;c
[night]
aws_access_key_id = NIGHT
aws_secret_access_key = s
`)
	c.write(".aws/config", "[default]\nregion = r1\n[profile night]\nregion = r2\ns3 =\n  addressing_style = path\n")
	c.requireIdentity("FILE r1 a#b;c", s3.Options{})
	t.Setenv("AWS_PROFILE", "night")
	c.requireIdentity("NIGHT r2", s3.Options{})
	t.Setenv("AWS_ACCESS_KEY_ID", "ENV")
	_, err := c.identity(s3.Options{})
	require.ErrorContains(t, err, "only one is set")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	t.Setenv("AWS_REGION", "r3")
	c.requireIdentity("ENV r3", s3.Options{})
	c.requireIdentity("NIGHT r3", s3.Options{Profile: "night"})
	c.requireIdentity("OPTION r4 t",
		s3.Options{AccessKeyID: "OPTION", SecretAccessKey: "s", SessionToken: "t", Region: "r4"})
	_, err = c.identity(s3.Options{Profile: "day"})
	require.ErrorContains(t, err, `the AWS profile "day" is in neither`)
}

func TestProfiles(t *testing.T) {
	c := newCloud(t)
	c.write("my tools/login", `#!/bin/sh
echo "{\"Version\": 1, \"AccessKeyId\": \"PROCESS$#\", \"SecretAccessKey\": \"s\"}"`)
	require.NoError(t, os.Symlink("my tools/login", filepath.Join(c.home, "login")))
	c.write("token", "POD")
	c.write(fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work"))),
		fmt.Sprintf(`{"accessToken": "STALE", "expiresAt": "2001-01-01T00:00:00Z",
			"refreshToken": "r", "clientId": "c", "clientSecret": "s", "registrationExpiresAt": %q}`, never))
	c.write(".aws/config", `
[profile role]
role_arn = arn:aws:iam::123456789012:role/writer
source_profile = role
aws_access_key_id = USER
aws_secret_access_key = s
[profile bare]
credential_process = ~/login
[profile quoted]
credential_process = "~/my tools/login"
[profile arguments]
credential_process = "~/my tools/login" --name "night shift"
[profile first]
role_arn = arn:aws:iam::123456789012:role/first
source_profile = arguments
[profile chain]
role_arn = arn:aws:iam::123456789012:role/second
source_profile = first
[profile web]
role_arn = arn:aws:iam::123456789012:role/web
web_identity_token_file = ~/token
[profile sso]
sso_session = work
sso_account_id = 123456789012
sso_role_name = analyst
[sso-session work]
sso_region = us-east-1
sso_start_url = `+c.url+`
[profile gone]
role_arn = arn:aws:iam::123456789012:role/gone
source_profile = bare
[profile mfa]
role_arn = arn:aws:iam::123456789012:role/admin
source_profile = bare
mfa_serial = arn:aws:iam::123456789012:mfa/me
[profile garbled]
credential_process = echo secret hunter2
`)
	for range 2 {
		for profile, want := range map[string]string{
			"role":      "writer-by-USER us-east-1 t",
			"bare":      "PROCESS0 us-east-1",
			"quoted":    "PROCESS0 us-east-1",
			"arguments": "PROCESS2 us-east-1",
			"chain":     "second-by-first-by-PROCESS2 us-east-1 t",
			"web":       "web-by-POD us-east-1 t",
			"sso":       "analyst-by-LOGIN us-east-1 t",
		} {
			c.requireIdentity(want, s3.Options{Profile: profile})
		}
	}
	require.EqualValues(t, 6, c.issued.Load(), "temporary credentials are kept")

	for _, profile := range []string{"gone", "garbled"} {
		_, err := c.identity(s3.Options{Profile: profile})
		require.Equal(t, errs.IO, errs.KindOf(err), "STS's 404 is not a missing object: %v", err)
		require.NotContains(t, err.Error(), "hunter2")
	}

	_, err := c.identity(s3.Options{Profile: "mfa"})
	require.ErrorContains(t, err, "needs an MFA code")

	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/eks")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", filepath.Join(c.home, "token"))
	c.requireIdentity("eks-by-POD us-east-1 t", s3.Options{})
}

func TestRunningJobFollowsRotatedKeys(t *testing.T) {
	c := newCloud(t)
	c.write(".aws/credentials", "[default]\naws_access_key_id = OLD\naws_secret_access_key = s\n")
	c.requireIdentity("OLD us-east-1", s3.Options{})
	bucket := open(t, s3.Options{})
	c.write(".aws/credentials", "[default]\naws_access_key_id = NEWER\naws_secret_access_key = s\n")
	data, _, err := bucket.Get(t.Context(), "whoami")
	require.NoError(t, err)
	require.Equal(t, "NEWER us-east-1", string(data))
}

func TestMetadataIsAskedOnlyWhenTurnedOn(t *testing.T) {
	c := newCloud(t)
	_, _, err := open(t, s3.Options{}).Get(t.Context(), "private")
	require.Equal(t, errs.Denied, errs.KindOf(err))
	require.ErrorContains(t, err,
		"anonymous; to use the role of this instance, task or pod, set ursus.s3.instance_metadata=true")
	_, err = c.identity(s3.Options{InstanceMetadata: true})
	require.ErrorContains(t, err, "AWS_EC2_METADATA_DISABLED")

	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", c.url+"/container")
	c.write(".aws/config",
		"[profile job]\nrole_arn = arn:aws:iam::123456789012:role/job\ncredential_source = EcsContainer\n")
	c.requireIdentity("anonymous", s3.Options{})
	_, err = c.identity(s3.Options{Profile: "job"})
	require.ErrorContains(t, err, "ursus.s3.instance_metadata=true")
	require.Zero(t, c.issued.Load())

	c.requireIdentity("TASK us-east-1 t", s3.Options{InstanceMetadata: true})
	c.requireIdentity("job-by-TASK us-east-1 t", s3.Options{InstanceMetadata: true, Profile: "job"})
}

func TestCABundleIsTrusted(t *testing.T) {
	c := newCloud(t)
	server := httptest.NewUnstartedServer(c)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", strings.TrimPrefix(server.URL, "https://"))
	_, err := c.identity(s3.Options{})
	require.ErrorContains(t, err, "certificate")

	c.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	t.Setenv("AWS_CA_BUNDLE", filepath.Join(c.home, "ca.pem"))
	c.requireIdentity("anonymous", s3.Options{})
}
