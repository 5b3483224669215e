package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// ErrUncertain marks a write that may have happened, or may still happen. After any other error it has not.
var ErrUncertain = errors.New("the store may have carried out the write, or may yet")

// errUnconfirmed is a reply with the status of a success, but without all that a success holds.
var errUnconfirmed = errors.New("the store's reply is incomplete")

// responseOf returns the HTTP reply that an error of the SDK came from, or nil.
func responseOf(err error) *http.Response {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil {
		return e.Response.Response
	}
	return nil
}

// statusOf returns the status of the reply behind an error, or 0. The SDK gives an error inside a 200 the status 500.
func statusOf(err error) int {
	if response := responseOf(err); response != nil {
		return response.StatusCode
	}
	return 0
}

// codeOf returns S3's name for an error, such as NoSuchKey, or "".
func codeOf(err error) string {
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		return e.ErrorCode()
	}
	return ""
}

// isTransient reports whether another attempt may succeed.
func isTransient(err error) bool {
	switch codeOf(err) {
	case "RequestTimeout", "SlowDown", "BadDigest", "IncompleteBody", "ConditionalRequestConflict":
		return true
	case "RequestTimeTooSkewed": // the SDK has now learnt the store's time
		return true
	case "PreconditionFailed":
		return false
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return !e.IsNotFound
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return false
	}
	status := statusOf(err)
	isBusy := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	return isBusy || isBroken(err) || status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// isBroken reports whether a request or its reply did not get through whole.
func isBroken(err error) bool {
	_, notAnswered := errors.AsType[*smithyhttp.RequestSendError](err)
	notUnderstood := statusOf(err) == http.StatusOK
	return notAnswered || notUnderstood || errors.Is(err, errUnconfirmed)
}

// mayHaveActed reports whether the store may have carried out an attempt that failed so.
func mayHaveActed(err error) bool {
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" {
		return false
	}
	return isBroken(err) || statusOf(err) >= http.StatusInternalServerError
}

// mayActLater reports whether we, or a gateway, stopped waiting for a store that may still be at work.
func mayActLater(err error) bool {
	timedOut := errors.Is(err, os.ErrDeadlineExceeded) || statusOf(err) == http.StatusGatewayTimeout
	return timedOut && mayHaveActed(err)
}

// describe names the object in an error, gives the error a kind, and leaves out the SDK's layers of context.
func (b *Bucket) describe(key string, err error) error {
	path := b.Path(key)
	if _, ours := errors.AsType[*errs.Error](err); ours {
		return err
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	status, code := statusOf(err), codeOf(err)
	text := reason(err)
	switch {
	case status == http.StatusNotFound:
		return errs.New(errs.NotFound, "%s: %s", path, text)
	case status == http.StatusForbidden && b.client.credentials == nil && strings.EqualFold(b.scheme, GoogleScheme):
		return errs.New(errs.Denied, "%s: %s. The request was anonymous; put an HMAC key in %s and %s",
			path, text, googleKeyIDVariable, googleSecretVariable)
	case status == http.StatusForbidden && b.client.credentials == nil:
		return errs.New(errs.Denied, "%s: %s. No AWS credentials were found, so the request was anonymous; %s",
			path, text, b.names.metadataHint())
	case status == http.StatusForbidden:
		return errs.New(errs.Denied, "%s: %s", path, text)
	case status == http.StatusPreconditionFailed, code == "PreconditionFailed", code == "ConditionalRequestConflict":
		return errs.New(errs.Conflict, "%s: %s", path, text)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return errs.New(errs.IO, "%s: the request timed out", path)
	}
	return errs.New(errs.IO, "%s: %s", path, text)
}

// reason returns the store's own words for an error, or else the network's.
func reason(err error) string {
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		if e.ErrorMessage() == "" || strings.ReplaceAll(e.ErrorMessage(), " ", "") == e.ErrorCode() {
			return e.ErrorCode()
		}
		return e.ErrorMessage() + " (" + e.ErrorCode() + ")"
	}
	if e, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return e.Err.Error()
	}
	return err.Error()
}
