package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

const (
	defaultConnections = 4
	maxConnections     = 16

	// socketBufferBytes replaces pgx's 8 KiB, with which a COPY spends much of its time in system calls.
	socketBufferBytes = 256 << 10
)

// Options say how to read. The zero value is the default.
type Options struct {
	// Connections is the most connections that read one table.
	Connections int
	// ClampInfinity maps infinite dates and timestamps to the ends of the years 1 and 9999.
	ClampInfinity bool
	// ClampAdvice is how the caller's users turn ClampInfinity on, for the error that an infinity gives without it.
	ClampAdvice string

	pace *detach.Pace // shared by the sessions on one server
}

// Set sets an option from a user's text.
func (o *Options) Set(key, value string) error {
	switch key {
	case "connections":
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > maxConnections {
			return errs.New(errs.Invalid, "connections is a number from 1 to %d, not %q", maxConnections, value)
		}
		o.Connections = n
	case "infinity":
		if value != "clamp" && value != "error" {
			return errs.New(errs.Invalid, "infinity is clamp or error, not %q", value)
		}
		o.ClampInfinity = value == "clamp"
	default:
		return errs.New(errs.Invalid, "PostgreSQL's options are connections and infinity, not %q: "+
			"the parameters of the connection go in its URI", key)
	}
	return nil
}

// IsURI reports whether text starts with one of libpq's two schemes.
func IsURI(text string) bool {
	return strings.HasPrefix(text, "postgresql://") || strings.HasPrefix(text, "postgres://")
}

// parseConfig reads a URI or a key=value string, with the PG* variables and the files that libpq would read.
func parseConfig(uri string) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(uri)
	if err == nil {
		config, err = pgconn.ParseConfig(withDefaults(uri, config))
	}
	if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		invalid.ConnString = ""
		_, reason, _ := strings.Cut(invalid.Error(), ": ")
		return nil, errs.New(errs.Invalid, "the connection string is not valid: %s", reason)
	}
	if err != nil {
		return nil, err
	}
	if err := applyClientParameters(config); err != nil {
		return nil, err
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}

// withDefaults spells out the defaults that libpq fills in before it looks up the password and sets up TLS.
func withDefaults(uri string, config *pgconn.Config) string {
	if config.Database == "" {
		uri = withParameter(uri, "dbname", config.User)
	}
	address := cmp.Or(config.RuntimeParams["hostaddr"], os.Getenv("PGHOSTADDR"))
	if network, _ := pgconn.NetworkAddress(config.Host, config.Port); network == "unix" && address != "" {
		uri = withParameter(uri, "host", address)
	}
	return uri
}

func withParameter(uri, key, value string) string {
	if !IsURI(uri) {
		return uri + " " + key + "='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "'"
	}
	separator := "?"
	if afterUser := uri[strings.Index(uri, "@")+1:]; strings.Contains(afterUser, "?") {
		separator = "&"
	}
	escaped := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	return strings.TrimRight(uri, "?&") + separator + key + "=" + escaped
}

// clientParameters are the parameters that pgx does not know. It would send them to the server, which refuses them.
type clientParameters map[string]string

// take removes a parameter. It returns its value, or else that of the environment variable.
func (p clientParameters) take(key, variable string) string {
	value := cmp.Or(p[key], os.Getenv(variable))
	delete(p, key)
	return value
}

func applyClientParameters(config *pgconn.Config) error {
	params := clientParameters(config.RuntimeParams)
	fallbackName := params.take("fallback_application_name", "")
	params["application_name"] = cmp.Or(params["application_name"], fallbackName, "ursusbridge")

	// These only tune a connection, and it works without them.
	for _, key := range []string{"sslcompression", "tcp_user_timeout", "load_balance_hosts", "gsslib", "gssdelegation"} {
		delete(params, key)
	}
	// These protect a connection, so it must not be made without them.
	for _, key := range []string{"sslcrl", "sslcrldir", "requirepeer"} {
		if params.take(key, "PG"+strings.ToUpper(key)) != "" {
			return errs.New(errs.Unsupported, "the connection parameter %s is not supported", key)
		}
	}
	if params.take("gssencmode", "PGGSSENCMODE") == "require" {
		return errs.New(errs.Unsupported, "gssencmode=require is not supported: use TLS, with sslmode")
	}
	return cmp.Or(applyHostAddress(config, params), applyKeepalives(config, params), applyTLSVersions(config, params))
}

func applyHostAddress(config *pgconn.Config, params clientParameters) error {
	address := params.take("hostaddr", "PGHOSTADDR")
	if address == "" {
		return nil
	}
	if net.ParseIP(address) == nil {
		return errs.New(errs.Invalid, "hostaddr must be one IP address")
	}
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
	return nil
}

// applyKeepalives sets up the probes by which a server that has vanished is noticed.
func applyKeepalives(config *pgconn.Config, params clientParameters) error {
	numbers := map[string]int{"keepalives": 1, "keepalives_idle": 0, "keepalives_interval": 0, "keepalives_count": 0}
	for key, standard := range numbers {
		n, err := strconv.Atoi(cmp.Or(params.take(key, ""), strconv.Itoa(standard)))
		if err != nil {
			return errs.New(errs.Invalid, "the connection parameter %s must be a number", key)
		}
		numbers[key] = n
	}
	dialer := net.Dialer{Timeout: config.ConnectTimeout, KeepAlive: -1}
	dialer.KeepAliveConfig = net.KeepAliveConfig{
		Enable:   numbers["keepalives"] != 0,
		Idle:     time.Duration(numbers["keepalives_idle"]) * time.Second,
		Interval: time.Duration(numbers["keepalives_interval"]) * time.Second,
		Count:    numbers["keepalives_count"],
	}
	config.DialFunc = dialer.DialContext
	return nil
}

var tlsVersions = map[string]uint16{
	"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12,
	"tlsv1.3": tls.VersionTLS13,
}

func applyTLSVersions(config *pgconn.Config, params clientParameters) error {
	oldest, knowsOldest := tlsVersions[strings.ToLower(params.take("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"))]
	newest, knowsNewest := tlsVersions[strings.ToLower(params.take("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"))]
	if !knowsOldest || !knowsNewest {
		return errs.New(errs.Invalid, "a version of TLS is written as TLSv1.2 or TLSv1.3")
	}
	attempts := []*tls.Config{config.TLSConfig}
	for _, fallback := range config.Fallbacks {
		attempts = append(attempts, fallback.TLSConfig)
	}
	for _, attempt := range attempts {
		if attempt != nil {
			attempt.MinVersion, attempt.MaxVersion = oldest, newest
		}
	}
	return nil
}
