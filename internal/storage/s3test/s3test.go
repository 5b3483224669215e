// Package s3test starts S3 servers on loopback for tests. Each has an empty bucket named Bucket.
package s3test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// Bucket is the name of the bucket.
const Bucket = "lake"

func access(endpoint string) storage.Access {
	return storage.Access{
		Getenv: func(string) string { return "" },
		S3:     storage.S3Options{Endpoint: endpoint, Region: "us-east-1", AccessKeyID: "test-key", SecretAccessKey: "test-secret"},
	}
}

// Fake starts gofakes3. If intercept is not nil it gets every request, and may pass it on to next.
func Fake(t testing.TB, intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)) storage.Access {
	t.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket(Bucket); err != nil {
		t.Fatal(err)
	}
	handler := gofakes3.New(backend).Server()
	if next := handler; intercept != nil {
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, next) })
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return access(server.URL)
}

// Real starts the SeaweedFS that URSUSBRIDGE_WEED names. It checks signatures, and reports to nobody.
func Real(t testing.TB) storage.Access {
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
		"-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0", "-s3", "-s3.config=" + config, "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(dir, "f.sock"), "-s3.localSocket=" + filepath.Join(dir, "s.sock"),
	}
	ports := testenv.FreePorts(t, 8)
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	var log bytes.Buffer
	cmd := exec.Command(weed, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &log, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("the end of SeaweedFS's log:\n%s", log.Bytes()[max(log.Len()-3000, 0):])
		}
	})
	host := net.JoinHostPort("127.0.0.1", fmt.Sprint(ports[0]))
	a := access("http://" + host)
	client, err := minio.New(host, &minio.Options{
		Creds: credentials.NewStaticV4(a.S3.AccessKeyID, a.S3.SecretAccessKey, ""), Region: a.S3.Region, MaxRetries: 1,
	})
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_ = client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{})
		// Storing data needs the volume server, which joins last.
		_, err := client.PutObject(t.Context(), Bucket, "ready", bytes.NewReader(make([]byte, 1<<16)), 1<<16, minio.PutObjectOptions{})
		if err == nil {
			_ = client.RemoveObject(t.Context(), Bucket, "ready", minio.RemoveObjectOptions{})
			return a
		} else if time.Now().After(deadline) {
			t.Fatalf("SeaweedFS did not start: %v", err)
		}
	}
}
