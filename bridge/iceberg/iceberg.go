// Package iceberg turns on Apache Iceberg in packages bridge and driver, which link none of it by themselves:
//
//	import _ "github.com/ursusbridge/ursusbridge/bridge/iceberg"
//
// SQL then has iceberg_scan and ATTACH ... (TYPE iceberg), and an export can write a table in a directory.
// [Catalog.Export] writes a table of a REST catalog without SQL.
//
// The import takes geoarrow-go's extension types out of Arrow's registry, where a dependency puts them.
package iceberg

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake/iceberg/rest"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// Catalog says how to reach a REST catalog.
type Catalog struct {
	// Endpoint is the catalog's address, such as https://example.com/api/catalog.
	Endpoint string
	// Warehouse picks one of the server's, if it has several.
	Warehouse string
	// Token is a bearer token. Without one, ClientID and ClientSecret get tokens by OAuth2.
	Token                  string
	ClientID, ClientSecret string
	// OAuth2ServerURI gives out those tokens, if the catalog itself does not. OAuth2Scope is catalog by default.
	OAuth2ServerURI, OAuth2Scope string
}

// Export is [bridge.Export] to a table of the catalog. Dots part the levels of a namespace.
// The files are written with the credentials that the catalog gives out, unless opts.S3 names some.
func (c Catalog) Export(
	ctx context.Context, src array.RecordReader, namespace, table string, opts bridge.Options,
) (_ bridge.Result, err error) {
	defer errs.Finish(&err)
	client, err := rest.Connect(ctx, rest.Config{
		Endpoint:     c.Endpoint,
		Warehouse:    c.Warehouse,
		Token:        c.Token,
		ClientID:     c.ClientID,
		ClientSecret: c.ClientSecret,
		TokenURL:     c.OAuth2ServerURI,
		Scope:        c.OAuth2Scope,
	})
	if err != nil {
		return bridge.Result{}, err
	}
	defer client.Close()
	own := stores.Config{S3: s3.Options{
		Endpoint:         opts.S3.Endpoint,
		Region:           opts.S3.Region,
		AccessKeyID:      opts.S3.AccessKeyID,
		SecretAccessKey:  opts.S3.SecretAccessKey,
		SessionToken:     opts.S3.SessionToken,
		Profile:          opts.S3.Profile,
		InstanceMetadata: opts.S3.InstanceMetadata,
		Tuning:           s3.Tuning{PartBytes: opts.S3.PartBytes},
		Names:            s3.OptionNames{InstanceMetadata: "Options.S3.InstanceMetadata", PartSize: "Options.S3.PartBytes"},
	}}
	connected := &catalog{client: client, stores: func() stores.Config { return own }}
	return connected.Export(ctx, src, attach.Name{Schema: namespace, Table: table}, opts)
}
