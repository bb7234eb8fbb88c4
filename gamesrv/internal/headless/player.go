// Package headless joins a client, a brain and an emulated link into a player
// that is stepped once a tick. Time is an argument.
package headless

import (
	"fmt"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/internal/client"
	"github.com/tickwatch/tickwatch/gamesrv/internal/link"
	"github.com/tickwatch/tickwatch/gamesrv/internal/netcode"
	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
	"github.com/tickwatch/tickwatch/gamesrv/internal/udp"
)

// patience is the silence after which a player takes the server for dead.
const patience = 3 * time.Second

// Config configures a Player.
type Config struct {
	Token []byte
	Conn  udp.Conn
	// Think chooses the input for a frame of dt seconds.
	Think func(view *client.View, dt float64) sim.Input
	Seed  uint64
}

// Player is a client that plays by itself.
type Player struct {
	client *client.Client
	link   *link.Emulator
	think  func(*client.View, float64) sim.Input

	heard time.Time
	// silence is counted in steps, so a stall of our own is not blamed on the server.
	silence time.Duration
}

// New returns a player that connects at its first step.
func New(config Config) (*Player, error) {
	emulator := link.New(config.Conn, config.Seed)
	c, err := client.New(config.Token, emulator)
	if err != nil {
		return nil, err
	}
	return &Player{client: c, link: emulator, think: config.Think}, nil
}

// Period returns how often to call Step.
func (p *Player) Period() time.Duration { return p.client.Period() }

// Step plays one frame. done with no error means that the server ended the match.
func (p *Player) Step(now time.Time, conditions link.Conditions) (done bool, err error) {
	now = p.link.Begin(now, p.Period(), conditions)
	if err := p.client.Receive(now); err != nil {
		return true, err
	}
	if heard := p.client.Heard(); !heard.Equal(p.heard) {
		p.heard, p.silence = heard, 0
	} else if p.silence += p.Period(); p.silence >= patience {
		p.Leave()
		return true, fmt.Errorf("%w: nothing from %s for %s", netcode.ErrTimedOut, p.client.Server(), patience)
	}
	if p.client.Ready() {
		p.client.Send(p.think(p.client.View(now), p.Period().Seconds()), now)
	}
	return p.client.State() == netcode.Closed, nil
}

// Leave tells the server that the player has gone.
func (p *Player) Leave() {
	p.client.Disconnect()
	p.link.Flush()
}
