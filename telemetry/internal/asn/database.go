package asn

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"
)

// Database is one version of an mmdb file. It never changes.
type Database struct {
	reader *maxminddb.Reader
	// numbers has the ASN of the record at each offset, so a look-up decodes nothing.
	numbers map[uintptr]uint32
	names   map[uint32]string
}

// record covers MaxMind's layout, in its first two fields, and IPinfo's.
type record struct {
	Number       uint32 `maxminddb:"autonomous_system_number"`
	Organization string `maxminddb:"autonomous_system_organization"`
	ASN          any    `maxminddb:"asn"`
	ASName       string `maxminddb:"as_name"`
	Name         string `maxminddb:"name"`
}

func (r record) number() uint32 {
	if r.ASN == nil {
		return r.Number
	}
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToUpper(fmt.Sprint(r.ASN)), "AS"), 10, 32)
	if err != nil {
		return r.Number
	}
	return uint32(number)
}

// parse reads every network, which also proves that the file is whole.
func parse(content []byte) (*Database, error) {
	if bytes.HasPrefix(content, []byte("\x1f\x8b")) || bytes.HasPrefix(content, []byte("PK\x03\x04")) {
		return nil, errors.New("it is an archive; unpack it and name the .mmdb inside")
	}
	reader, err := maxminddb.OpenBytes(content)
	if err != nil {
		return nil, fmt.Errorf("it is not a whole mmdb file: %w", err)
	}
	d := &Database{reader: reader, numbers: map[uintptr]uint32{}, names: map[uint32]string{}}
	found := false
	for network := range reader.Networks() {
		if _, seen := d.numbers[network.Offset()]; seen && network.Err() == nil {
			continue
		}
		var next record
		if err := network.Decode(&next); err != nil {
			return nil, fmt.Errorf("it is damaged: %w", err)
		}
		number := next.number()
		d.numbers[network.Offset()], found = number, found || number != 0
		if name := cmp.Or(next.Organization, next.ASName, next.Name); number != 0 && name != "" && d.names[number] == "" {
			d.names[number] = strings.ToValidUTF8(strings.ReplaceAll(name, "\x00", ""), "")
		}
	}
	if !found {
		return nil, fmt.Errorf("it is a %.64q database, and no record has autonomous_system_number or asn", reader.Metadata.DatabaseType)
	}
	return d, nil
}

func (d *Database) lookUp(addr netip.Addr) uint32 {
	if found := d.reader.Lookup(addr); found.Found() {
		return d.numbers[found.Offset()]
	}
	return 0
}

// Name returns a network's name, or "" if the file gives none.
func (d *Database) Name(asn uint32) string { return d.names[asn] }

// String gives the kind of database and the day that it was built.
func (d *Database) String() string {
	built := time.Unix(int64(d.reader.Metadata.BuildEpoch), 0).UTC()
	return fmt.Sprintf("%.64s of %s", d.reader.Metadata.DatabaseType, built.Format(time.DateOnly))
}
