package netcode

import (
	"crypto/cipher"
	"math/bits"
	"net/netip"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
)

type packetType uint8

// A request is sent in the clear. Every other packet is
//
//	prefix u8 (sequence length << 4 | type) | sequence, 1 to 8 bytes | sealed body | tag 16
const (
	requestPacket    packetType = iota // 0 | version 13 | protocol u64 | expires u64 | nonce 24 | private token 1024
	deniedPacket                       // no body
	challengePacket                    // challenge sequence u64 | sealed challenge 300
	responsePacket                     // the challenge's body, echoed
	keepAlivePacket                    // client index u32 | max clients u32
	payloadPacket                      // 1 to MaxPayloadBytes
	disconnectPacket                   // no body
)

// Sizes of packets and of their bodies.
const (
	MaxPayloadBytes = 1200
	MaxPacketBytes  = 1 + 8 + MaxPayloadBytes + tagBytes

	requestHeaderBytes = len(version) + 8 + 8
	requestBytes       = 1 + requestHeaderBytes + tokenNonceBytes + privateBytes
	challengeBytes     = 300 // client id u64 | user data 256 | padding | tag 16
	challengeBodyBytes = 8 + challengeBytes
	keepAliveBytes     = 8
)

const (
	// resendInterval paces handshake packets, and keep-alives on an idle connection.
	resendInterval = 100 * time.Millisecond
	// disconnectCopies makes it likely that one gets through a lossy link.
	disconnectCopies = 10
)

// SendFunc sends one datagram. It must not keep the slice.
type SendFunc func(packet []byte, to netip.AddrPort)

func (t packetType) fits(bodyBytes int) bool {
	switch t {
	case challengePacket, responsePacket:
		return bodyBytes == challengeBodyBytes
	case keepAlivePacket:
		return bodyBytes == keepAliveBytes
	case payloadPacket:
		return bodyBytes >= 1 && bodyBytes <= MaxPayloadBytes
	default:
		return bodyBytes == 0
	}
}

// nonce is four zero bytes and then a sequence number.
type nonce [chacha20poly1305.NonceSize]byte

func (n *nonce) of(sequence uint64) []byte {
	le.PutUint64(n[4:], sequence)
	return n[:]
}

// channel seals and opens the packets of one token, at one end.
type channel struct {
	sealer, opener cipher.AEAD
	sequence       uint64 // of the next packet out
	received       window

	// Scratch space: anything on the stack would escape through cipher.AEAD.
	nonce      nonce
	associated []byte // version | protocol | prefix
	out        [MaxPacketBytes]byte
}

func newChannel(protocol uint64, seal, open Key) *channel {
	return &channel{
		sealer:     seal.packetCipher(),
		opener:     open.packetCipher(),
		associated: append(le.AppendUint64([]byte(version), protocol), 0),
	}
}

// seal returns the next packet, which is valid until the next call.
func (c *channel) seal(kind packetType, body []byte) []byte {
	c.sequence++
	return c.sealAt(c.sequence-1, kind, body)
}

func (c *channel) sealAt(sequence uint64, kind packetType, body []byte) []byte {
	length := max(1, (bits.Len64(sequence)+7)/8)
	c.out[0] = byte(length<<4) | byte(kind)
	le.PutUint64(c.out[1:], sequence)
	c.associated[len(c.associated)-1] = c.out[0]
	return c.sealer.Seal(c.out[:1+length], c.nonce.of(sequence), body, c.associated)
}

// open authenticates a packet and decrypts it in place.
func (c *channel) open(packet []byte) (packetType, []byte, Refusal) {
	if len(packet) == 0 {
		return 0, nil, Malformed
	}
	kind, length := packetType(packet[0]&0xf), int(packet[0]>>4)
	if kind == requestPacket || kind > disconnectPacket || length < 1 || length > 8 || len(packet) < 1+length+tagBytes {
		return 0, nil, Malformed
	}
	var wide [8]byte
	copy(wide[:], packet[1:1+length])
	sequence := le.Uint64(wide[:])

	protected := kind >= keepAlivePacket
	if protected && c.received.has(sequence) {
		return 0, nil, Replayed
	}
	c.associated[len(c.associated)-1] = packet[0]
	sealed := packet[1+length:]
	body, err := c.opener.Open(sealed[:0], c.nonce.of(sequence), sealed, c.associated)
	if err != nil {
		return 0, nil, Forged
	}
	// Only now: a forged sequence number must not move the window.
	if protected {
		c.received.add(sequence)
	}
	if !kind.fits(len(body)) {
		return 0, nil, Malformed
	}
	return kind, body, Accepted
}
