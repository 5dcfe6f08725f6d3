// What a Session or a Player has to tell the game.
#pragma once

#include "Line.h"

namespace Kinesic
{
enum class EventKind : std::uint8_t { Connected, Disconnected, LineStarted, Word, Gesture, LineEnded, Audio, Error, Warning };

/** Those that Advance makes refer to their line instead of copying from it. Read them before the next Receive. */
struct Event
{
	explicit Event(EventKind InKind, std::shared_ptr<const Line> InSubject = nullptr, std::size_t InIndex = 0)
		: Kind(InKind), Subject(std::move(InSubject)), Index(InIndex)
	{
	}

	static Event Problem(EventKind InKind, std::string_view InCode, std::string_view Message)
	{
		Event Made(InKind);
		Made.Code = InCode;
		Made.Content = Message;
		return Made;
	}

	EventKind Kind;
	std::shared_ptr<const Line> Subject;
	/** In the subject's Words or Cues. */
	std::size_t Index;
	std::string Code;
	/** A message, or Audio's mono PCM16. */
	std::string Content;
	/** Where in the line Audio begins. */
	double StartS = 0;
};
} // namespace Kinesic
