package database

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// On a cluster, every node has the URL's database just as a single node does.
// A second database holds Distributed tables of the same names, and connections
// use that one. So no query knows of the cluster, and a node can grow into one.
const distributedSuffix = "_all"

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func checkCluster(name string, options *clickhouse.Options) error {
	switch {
	case name == "":
		return nil
	case !plainName.MatchString(name) || !plainName.MatchString(options.Auth.Database):
		return errors.New("a cluster needs a database, and both names may hold only letters, digits, _ and -")
	case options.Protocol != clickhouse.Native:
		return errors.New("a cluster needs the native protocol: clickhouse://")
	}
	return nil
}

// cluster is a connection to the Distributed tables.
type cluster struct {
	driver.Conn
	target clickHouse
}

func openCluster(target clickHouse) (driver.Conn, error) {
	options := target.options
	options.Auth.Database += distributedSuffix
	options.Settings = clickhouse.Settings{
		// An insert is confirmed once its shards have it, and takes its token there.
		"distributed_foreground_insert": 1,
		// These two would let each shard work on its own rows alone.
		"distributed_product_mode": "global", "parallel_distributed_insert_select": 0,
		// A sum that lacks a shard would pass for good news.
		"skip_unavailable_shards": 0,
		// Reads go where writes went, so that a job sees what it has just stored.
		"load_balancing": "in_order", "prefer_localhost_replica": 0,
	}
	maps.Copy(options.Settings, target.options.Settings)
	conn, err := clickhouse.Open(&options)
	return cluster{conn, target}, err
}

// node is one server of a cluster.
type node struct {
	Shard uint32 `ch:"shard_num"`
	Host  string `ch:"host_name"`
	Port  uint16 `ch:"port"`
	// Replicated says that the shard's tables copy each other, even while it has one server.
	Replicated bool `ch:"replicated"`
}

func (n node) address() string { return net.JoinHostPort(n.Host, strconv.Itoa(int(n.Port))) }

func listNodes(ctx context.Context, conn driver.Conn, name string) (nodes []node, err error) {
	err = conn.Select(ctx, &nodes, `
		SELECT shard_num, host_name, port, toBool(ifNull(internal_replication, 0)) AS replicated
		FROM system.clusters WHERE cluster = ? ORDER BY shard_num, replica_num`, name)
	if err == nil && len(nodes) == 0 {
		err = fmt.Errorf("no cluster is named %q in its remote_servers", name)
	}
	return nodes, err
}

// at returns the target as one of its nodes alone.
func (c clickHouse) at(n node) clickHouse {
	c.cluster, c.options.Addr = "", []string{n.address()}
	return c
}

func (c clickHouse) with(do func(driver.Conn) error) error {
	conn, err := clickhouse.Open(&c.options)
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(conn)
}

// OnEachNode calls do for every server that stores conn's rows, with its own
// tables. Mutations and system tables need that, as they do not span a cluster.
func OnEachNode(ctx context.Context, conn driver.Conn, do func(driver.Conn) error) error {
	c, spread := conn.(cluster)
	if !spread {
		return do(conn)
	}
	nodes, err := listNodes(ctx, conn, c.target.cluster)
	for _, n := range nodes {
		if failure := c.target.at(n).with(do); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", n.address(), failure))
		}
	}
	return err
}

// ReachShards fails unless the shards that would store a stream's rows from these game server nodes answer.
func ReachShards(ctx context.Context, conn driver.Conn, stream string, nodes []string) error {
	c, spread := conn.(cluster)
	if !spread {
		return nil
	}
	var answering []struct {
		Shard uint32 `ch:"shard"`
		None  uint64 `ch:"none"` // An aggregate, so that each shard gives a row.
	}
	each := clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"skip_unavailable_shards": 1, "distributed_group_by_no_merge": 1}))
	if err := conn.Select(each, &answering, "SELECT shardNum() AS shard, count() AS none FROM `"+stream+"` WHERE time = toDateTime(0)"); err != nil {
		return err
	}
	// A shard has as many slots as its weight, and the sharding key picks one.
	var owners []uint32
	err := conn.QueryRow(ctx, `
		WITH arrayFlatten(arraySort(groupArray(arrayWithConstant(shard_weight, shard_num)))) AS slots
		SELECT arrayDistinct(arrayMap(node -> slots[cityHash64(node) % length(slots) + 1], ?))
		FROM system.clusters WHERE cluster = ? AND replica_num = 1`, nodes, c.target.cluster).Scan(&owners)
	for _, up := range answering {
		owners = slices.DeleteFunc(owners, func(owner uint32) bool { return owner == up.Shard })
	}
	if err == nil && len(owners) > 0 {
		err = fmt.Errorf("shard %d of the cluster %s is not answering", owners[0], c.target.cluster)
	}
	return err
}

// Replicated reports whether a table's rows may be copied between servers, so
// that the one which answers a query need not have them yet.
func Replicated(ctx context.Context, conn driver.Conn, table string) (replicated bool, err error) {
	if c, spread := conn.(cluster); spread {
		nodes, err := listNodes(ctx, conn, c.target.cluster)
		return slices.ContainsFunc(nodes, func(n node) bool { return n.Replicated }), err
	}
	err = conn.QueryRow(ctx, `
		SELECT toBool(engine != 'MergeTree') FROM system.tables WHERE database = currentDatabase() AND name = ?`, table).Scan(&replicated)
	return replicated, err
}
