// Package s3test starts S3 servers on loopback for tests. Each has an empty bucket named Bucket.
package s3test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// Bucket is the name of the bucket.
const Bucket = "lake"

// configFor reaches a server with dummy keys, and with pauses too short to slow a test. A cancelled job waits
// for its answers however busy the machine is.
func configFor(endpoint string) stores.Config {
	return stores.Config{S3: s3.Options{
		Endpoint:        endpoint,
		Region:          "us-east-1",
		AccessKeyID:     "test-key",
		SecretAccessKey: "test-secret",
		Tuning:          s3.Tuning{Backoff: time.Microsecond, Lease: 5 * time.Second, Grace: time.Minute},
	}}
}

// Real starts the SeaweedFS that URSUSBRIDGE_WEED names. It checks signatures, and reports to nobody.
func Real(t testing.TB) stores.Config {
	t.Helper()
	weed, dir := testenv.Need(t, "URSUSBRIDGE_WEED"), t.TempDir()
	const identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "test-key", "secretKey": "test-secret"}]}]}`
	config := filepath.Join(dir, "s3.json")
	if err := os.WriteFile(config, []byte(identities), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0",
		"-s3", "-s3.config=" + config, "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(dir, "f.sock"), "-s3.localSocket=" + filepath.Join(dir, "s.sock"),
	}
	ports := testenv.FreePorts(t, 8)
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]))
		args = append(args, fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	var log bytes.Buffer
	cmd := exec.Command(weed, args...)
	cmd.Dir = dir
	cmd.Stdout = &log
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the end of SeaweedFS's log:\n%s", log.Bytes()[max(log.Len()-3000, 0):])
		}
	})
	a := configFor("http://" + net.JoinHostPort("127.0.0.1", fmt.Sprint(ports[0])))
	a.S3.Backoff = 0 // a real server may need the real pauses
	waitUntilItStores(t, a.S3)
	return a
}

// waitUntilItStores makes the bucket. Storing data also needs the volume server, which joins last.
func waitUntilItStores(t testing.TB, options s3.Options) {
	t.Helper()
	client := sdk.New(sdk.Options{
		BaseEndpoint: &options.Endpoint,
		UsePathStyle: true,
		Region:       options.Region,
		Credentials:  credentials.NewStaticCredentialsProvider(options.AccessKeyID, options.SecretAccessKey, ""),
		Retryer:      aws.NopRetryer{},
	})
	options.Backoff = time.Millisecond
	bucket, err := s3.NewBucket(Bucket, options)
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		_, _ = client.CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: aws.String(Bucket)})
		_, err = bucket.Put(t.Context(), "ready", make([]byte, 1<<16), s3.Always)
		if err == nil {
			_ = bucket.Remove(t.Context(), "ready")
			return
		}
	}
	t.Fatalf("SeaweedFS did not start: %v", err)
}

// Locate returns the bucket and the key of an address, for a test that looks behind the storage interface.
func Locate(t testing.TB, config stores.Config, address string) (*s3.Bucket, string) {
	t.Helper()
	name, key := s3.Split(address)
	bucket, err := s3.NewBucket(name, config.S3)
	if err != nil {
		t.Fatal(err)
	}
	return bucket, key
}
