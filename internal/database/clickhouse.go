package database

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// OpenClickHouse returns a pool that connects on first use. The URL is
// clickhouse://user:password@host:port/database, with clickhouse-go's options.
func OpenClickHouse(url string) (driver.Conn, error) {
	options, err := clickHouseOptions(url)
	if err != nil {
		return nil, err
	}
	return clickhouse.Open(options)
}

func clickHouseOptions(rawURL string) (*clickhouse.Options, error) {
	// The parser's own message would quote the password.
	if parsed, err := url.Parse(rawURL); err != nil || parsed.Host == "" || !clickHouseScheme(parsed.Scheme) {
		return nil, errors.New("bad ClickHouse URL; it looks like clickhouse://user:password@host:9000/database")
	}
	options, err := clickhouse.ParseDSN(rawURL)
	if err != nil {
		return nil, fmt.Errorf("bad ClickHouse URL: %w", err)
	}
	if options.DialTimeout == 0 {
		options.DialTimeout = connectTimeout
	}
	if options.MaxOpenConns == 0 {
		options.MaxOpenConns = max(defaultPoolSize, options.MaxIdleConns)
	}
	if options.MaxIdleConns == 0 { // A page asks a dozen questions at once, and would connect for most.
		options.MaxIdleConns = options.MaxOpenConns
	}
	return options, nil
}

func clickHouseScheme(scheme string) bool {
	return scheme == "clickhouse" || scheme == "tcp" || scheme == "http" || scheme == "https"
}
