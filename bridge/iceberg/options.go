package iceberg

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/lake/iceberg/rest"
)

func init() {
	attach.Register(attach.Kind{Type: lake.Iceberg, Schemes: []string{"http://", "https://"}, Open: open})
}

// These keep a secret off the command line. SQL cannot use them, since it could send them to any address.
const (
	tokenVariable  = "URSUSBRIDGE_ICEBERG_TOKEN"
	secretVariable = "URSUSBRIDGE_ICEBERG_CLIENT_SECRET"
)

func open(ctx context.Context, spec attach.Spec) (attach.Catalog, error) {
	config, err := configOf(spec)
	if err != nil {
		return nil, err
	}
	client, err := rest.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return &catalog{client: client, stores: spec.Stores}, nil
}

// configOf reads the options of ATTACH, which have DuckDB's names. The URI is the warehouse, or else the endpoint.
func configOf(spec attach.Spec) (config rest.Config, err error) {
	var authorization, delegation string
	places := map[string]*string{
		"endpoint":               &config.Endpoint,
		"warehouse":              &config.Warehouse,
		"token":                  &config.Token,
		"client_id":              &config.ClientID,
		"client_secret":          &config.ClientSecret,
		"oauth2_server_uri":      &config.TokenURL,
		"oauth2_scope":           &config.Scope,
		"authorization_type":     &authorization,
		"access_delegation_mode": &delegation,
	}
	for name, value := range spec.Options {
		if places[name] == nil {
			known := strings.ToUpper(strings.Join(slices.Sorted(maps.Keys(places)), ", "))
			return config, errs.New(errs.Unsupported, "TYPE iceberg has no option %s, but %s", strings.ToUpper(name), known)
		}
		*places[name] = value
	}
	if config.Endpoint == "" {
		config.Endpoint = spec.URI
	} else {
		config.Warehouse = cmp.Or(config.Warehouse, spec.URI)
	}
	if spec.FromHost && config.ClientID != "" {
		config.ClientSecret = cmp.Or(config.ClientSecret, os.Getenv(secretVariable))
	} else if spec.FromHost && config.ClientSecret == "" {
		config.Token = cmp.Or(config.Token, os.Getenv(tokenVariable))
	}
	config.NoVending = strings.EqualFold(delegation, "none")
	return config, cmp.Or(
		checkChoice("AUTHORIZATION_TYPE", authorization, "oauth2"),
		checkChoice("ACCESS_DELEGATION_MODE", delegation, "vended_credentials"),
	)
}

func checkChoice(option, value, usual string) error {
	if !slices.Contains([]string{"", "none", usual}, strings.ToLower(value)) {
		return errs.New(errs.Unsupported, "%s can only be %s or none", option, usual)
	}
	return nil
}
