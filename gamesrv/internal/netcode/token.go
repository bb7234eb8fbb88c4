// Package netcode implements the netcode 1.02 standard: connect tokens, the
// handshake, encrypted packets and replay protection.
//
// It owns no socket, goroutine or clock. The caller passes in datagrams and the
// time, and gives it a function to send with. Nothing allocates once a client
// is connected. All integers are little-endian.
package netcode

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

// A connect token, padded with zeros to TokenBytes:
//
//	version 13 | protocol u64 | created u64 | expires u64 | nonce 24 | private part 1024 | route
//
// Its private part, padded and then sealed for the server:
//
//	client id u64 | route | user data 256
//
// The route appears in both, since the client cannot read the private part:
//
//	timeout seconds i32 | count u32 | addresses | client key 32 | server key 32
const (
	TokenBytes    = 2048
	UserDataBytes = 256

	version         = "NETCODE 1.02\x00"
	privateBytes    = 1024
	tokenNonceBytes = chacha20poly1305.NonceSizeX
	tagBytes        = chacha20poly1305.Overhead
	maxAddresses    = 32
	addressIPv4     = 1 // then 4 bytes and the port
	addressIPv6     = 2 // then 8 u16 groups and the port
)

var le = binary.LittleEndian

// Key is a ChaCha20-Poly1305 key.
type Key [chacha20poly1305.KeySize]byte

// UserData is what a token tells the server about its bearer.
type UserData [UserDataBytes]byte

// Grant is what a connect token allows.
type Grant struct {
	Protocol uint64
	ClientID uint64
	Servers  []netip.AddrPort
	Created  time.Time
	Lifetime time.Duration
	// Timeout is the silence after which either side gives up the connection.
	Timeout  time.Duration
	UserData UserData
}

// NewToken returns a connect token for the servers that hold key.
func NewToken(key Key, grant Grant) ([]byte, error) {
	if n := len(grant.Servers); n < 1 || n > maxAddresses {
		return nil, fmt.Errorf("a connect token names 1 to %d servers, not %d", maxAddresses, n)
	}
	for _, server := range grant.Servers {
		if !server.IsValid() || server.Port() == 0 {
			return nil, fmt.Errorf("a connect token needs the server's address and port, not %q", server)
		}
	}
	route := route{timeout: grant.Timeout, servers: grant.Servers, clientKey: randomKey(), serverKey: randomKey()}
	expires := uint64(grant.Created.Add(grant.Lifetime).Unix())
	nonce := make([]byte, tokenNonceBytes)
	_, _ = rand.Read(nonce) // documented never to fail

	private := le.AppendUint64(make([]byte, 0, privateBytes), grant.ClientID)
	private = append(route.append(private), grant.UserData[:]...)

	token := append(make([]byte, 0, TokenBytes), version...)
	token = le.AppendUint64(token, grant.Protocol)
	token = le.AppendUint64(token, uint64(grant.Created.Unix()))
	token = le.AppendUint64(token, expires)
	token = append(token, nonce...)
	token = key.tokenCipher().Seal(token, nonce, private[:privateBytes-tagBytes], requestHeader(grant.Protocol, expires))
	return route.append(token)[:TokenBytes], nil
}

// requestHeader opens a connection request, and is the associated data of a token's private part.
func requestHeader(protocol, expires uint64) []byte {
	return le.AppendUint64(le.AppendUint64([]byte(version), protocol), expires)
}

// FirstServer returns the address that a token's bearer tries first.
func FirstServer(token []byte) (netip.AddrPort, error) {
	parsed, err := parsePublicToken(token)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("invalid connect token: %w", err)
	}
	return parsed.servers[0], nil
}

// publicToken is a token as its bearer sees it.
type publicToken struct {
	route
	protocol uint64
	lifetime time.Duration
	request  []byte // the whole connection request packet
}

func parsePublicToken(token []byte) (publicToken, error) {
	if len(token) != TokenBytes {
		return publicToken{}, fmt.Errorf("it has %d bytes, not %d", len(token), TokenBytes)
	}
	r := reader(token)
	if string(r.take(len(version))) != version {
		return publicToken{}, errors.New("it is not a netcode 1.02 token")
	}
	protocol, created, expires := r.uint64(), r.uint64(), r.uint64()
	if created > expires {
		return publicToken{}, errors.New("it expires before it was created")
	}
	request := append([]byte{byte(requestPacket)}, requestHeader(protocol, expires)...)
	request = append(request, r.take(tokenNonceBytes+privateBytes)...)
	route, err := r.route()
	lifetime := time.Duration(min(expires-created, 1<<31)) * time.Second
	return publicToken{route: route, protocol: protocol, lifetime: lifetime, request: request}, err
}

// privateToken is a token as the server sees it.
type privateToken struct {
	route
	clientID uint64
	userData UserData
}

func parsePrivateToken(plain []byte) (token privateToken, err error) {
	r := reader(plain)
	token.clientID = r.uint64()
	if token.route, err = r.route(); err == nil {
		token.userData = UserData(r.take(UserDataBytes))
	}
	return token, err
}

func randomKey() (key Key) {
	_, _ = rand.Read(key[:]) // documented never to fail
	return key
}

func (k Key) tokenCipher() cipher.AEAD  { return must(chacha20poly1305.NewX(k[:])) }
func (k Key) packetCipher() cipher.AEAD { return must(chacha20poly1305.New(k[:])) }

// must is for ciphers whose key has the right size by type.
func must(aead cipher.AEAD, err error) cipher.AEAD {
	if err != nil {
		panic(err)
	}
	return aead
}
