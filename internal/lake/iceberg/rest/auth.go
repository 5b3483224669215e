package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// authenticator has the bearer token for each request.
type authenticator struct {
	fixed  string
	flow   *clientcredentials.Config // nil unless tokens are fetched
	http   *http.Client
	cached atomic.Pointer[oauth2.Token]
}

func newAuthenticator(config Config, client *http.Client) (*authenticator, error) {
	a := &authenticator{fixed: strings.TrimSpace(config.Token), http: client}
	wantsFlow := cmp.Or(config.ClientID, config.ClientSecret, config.TokenURL, config.Scope) != ""
	switch {
	case !wantsFlow:
		return a, nil
	case a.fixed != "":
		return nil, errs.New(errs.Invalid, "a catalog takes a TOKEN or the options of OAuth2, not both")
	case config.ClientSecret == "":
		return nil, errs.New(errs.Invalid, "OAuth2 needs a CLIENT_SECRET")
	}
	a.flow = &clientcredentials.Config{
		ClientID:     config.ClientID,
		ClientSecret: config.ClientSecret,
		TokenURL:     cmp.Or(config.TokenURL, config.Endpoint+"/v1/oauth/tokens"),
		Scopes:       strings.Fields(cmp.Or(config.Scope, "catalog")),
		AuthStyle:    oauth2.AuthStyleInParams,
	}
	return a, checkAddress("OAUTH2_SERVER_URI", a.flow.TokenURL)
}

// token returns "" for a catalog that takes none.
func (a *authenticator) token(ctx context.Context) (string, error) {
	if a.flow == nil {
		return a.fixed, nil
	}
	if token := a.cached.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	token, err := a.flow.Token(context.WithValue(ctx, oauth2.HTTPClient, a.http))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The body is not shown, since a server may echo the request.
		return "", errs.New(errs.Denied, "%s gave no token, and answered %d %s", a.flow.TokenURL,
			refusal.Response.StatusCode, a.redact(refusal.ErrorCode, ""))
	}
	if err != nil {
		return "", errs.New(errs.IO, "%s gave no token: %s", a.flow.TokenURL, a.redact(err.Error(), ""))
	}
	a.cached.Store(token)
	return token.AccessToken, nil
}

// forget drops a token that the catalog refused, and reports whether another can be fetched.
func (a *authenticator) forget() bool {
	a.cached.Store(nil)
	return a.flow != nil
}

// redact hides the secrets in a server's text, and the token of the request.
func (a *authenticator) redact(text, token string) string {
	secrets := []string{token}
	if a.flow != nil {
		secrets = append(secrets, a.flow.ClientSecret, url.QueryEscape(a.flow.ClientSecret))
	}
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
