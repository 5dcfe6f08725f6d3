// The protocol without I/O: hello, token, reconnection, and the characters of one connection.
#pragma once

#include "Character.h"

namespace Kinesic
{
class Session
{
public:
	explicit Session(std::string InToken) : Token(std::move(InToken)) {}

	std::shared_ptr<Character> AddCharacter(Subscription Settings);
	void RemoveCharacter(const std::shared_ptr<Character>& Leaving);

	/** The caller keeps a socket, open or opening, exactly while this is true. */
	bool WantsSocket() const { return Link >= State::Connecting; }
	bool IsConnected() const { return Link == State::Welcomed; }
	void Opened();
	/** The socket closed, or could not open. */
	void Closed();
	void Receive(std::string_view Message);
	/** Moves the timers on, and returns the messages to send now: at most 20 a second, but for starts and stops. */
	std::vector<std::string> Tick(double DeltaS);
	/** Connects anew, with this token, without waiting. */
	void Restart(std::string InToken);

	/** For the caller to read and clear. Each character's Playback has its own. */
	std::vector<Event> Events;
	/** The names that the daemon knows, once it has welcomed us. */
	std::vector<std::string> Gestures, Styles;

	/** The daemon sends no message that is longer. */
	static constexpr std::size_t MaxMessageBytes = 64 << 20;

private:
	enum class State : std::uint8_t { Refused, Waiting, Connecting, Open, Welcomed };
	static constexpr double FirstRetryS = 0.25;

	void Welcome(const Value& Item);
	std::vector<std::string> Flush();

	std::string Token;
	/** Tells the daemon which connection a new one replaces. */
	const std::string ClientName = NewUniqueName();
	std::vector<std::shared_ptr<Character>> Characters;
	std::vector<int> BoneOrder;
	std::vector<std::string> Items;
	State Link = State::Connecting;
	double RetryS = FirstRetryS, WaitS = 0, SilenceS = 0, SinceSendS = 0, SinceReportS = 0, SincePingS = 0;
};
} // namespace Kinesic
