package netcode

// Refusal says why a packet was dropped.
type Refusal string

// The reasons to drop a packet.
const (
	Accepted         Refusal = ""
	Malformed        Refusal = "malformed"
	Forged           Refusal = "forged"
	Replayed         Refusal = "replayed"
	Unexpected       Refusal = "unexpected"
	UnknownSender    Refusal = "unknown_sender"
	WrongProtocol    Refusal = "wrong_protocol"
	WrongServer      Refusal = "wrong_server"
	TokenExpired     Refusal = "token_expired"
	TokenUsed        Refusal = "token_used"
	AlreadyConnected Refusal = "already_connected"
	ServerFull       Refusal = "server_full"
)
