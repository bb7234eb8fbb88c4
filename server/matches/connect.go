package matches

import (
	"net/netip"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
)

// ConnectTokens makes some players' way into the match, by player id. There are
// none unless it is live on our fleet. A token lasts 30 seconds from wallNow.
func (m Match) ConnectTokens(playerIDs []string, wallNow time.Time) (map[string][]byte, error) {
	tokens := map[string][]byte{}
	if !m.Hosted() || !m.State.Live() {
		return tokens, nil
	}
	address, err := netip.ParseAddrPort(m.Address)
	if err != nil {
		return nil, err
	}
	for _, id := range playerIDs {
		if tokens[id], err = assignment.ConnectToken(m.ResultKey, m.ID, id, address, wallNow); err != nil {
			return nil, err
		}
	}
	return tokens, nil
}
