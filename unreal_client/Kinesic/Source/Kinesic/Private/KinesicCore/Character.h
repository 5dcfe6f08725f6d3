// The verbs of one character, and the items that they become.
#pragma once

#include "Player.h"

namespace Kinesic
{
struct Subscription
{
	std::string Name;
	/** Below zero, the daemon picks one. */
	std::int64_t Seed = -1;
	/** Play the daemon's idle lines between the others, instead of fading. */
	bool bIdle = false;
};

struct AudioFormat
{
	/** As in the protocol: "pcm16", "float32", "mulaw", "alaw" or, for a whole line, "file". */
	std::string_view Encoding = "pcm16";
	int SampleRate = 0, Channels = 1;
};

/** Twelve hex digits, which no other program will come up with. */
std::string NewUniqueName();

/** Made by a Session. The verbs that make a line return its name. */
class Character
{
public:
	explicit Character(Subscription InSettings) : Settings(std::move(InSettings)) {}

	/** A whole line, of text, audio or both. It waits its turn, and up to 10 s for a connection. */
	std::string Say(std::string_view Text, std::string_view Audio = {}, const AudioFormat& Format = {});
	/** A live line, which takes Push until Close. With bListening, the audio is someone else's voice. */
	std::string Speak(std::string_view Text, const AudioFormat& Format, bool bListening = false);
	void Push(std::string_view LineName, std::string_view Audio);
	void Close(std::string_view LineName);
	/** Interrupts, and plays a baked clip. It needs no daemon. */
	std::string Play(std::shared_ptr<const Clip> Baked);
	/** A line that could not be made. It ends as failed, after an error. */
	std::string Refuse(std::string_view Message);
	void Interrupt();
	void Gesture(std::string_view Name);

	/** Each sets one field of the direction. Empty text is nil. */
	void Direct(std::string_view Name, std::string_view Text);
	void Direct(std::string_view Name, double Number);
	void Direct(std::string_view Name, const std::vector<std::string>& Names);
	void DirectFlag(std::string_view Name, bool bOn);

	const std::string& GetName() const { return Settings.Name; }
	const std::shared_ptr<Player> Playback = std::make_shared<Player>();

private:
	friend class Session;

	struct Request
	{
		/** The line that it belongs to, if any. */
		std::string LineName, Bytes;
		/** Of the item that makes a line: how long it has waited for a connection. Otherwise below zero. */
		double WaitedS = -1;
	};

	struct Field
	{
		std::string Name, Packed;
		bool bSent = false;
	};

	ItemWriter NewItem(std::string_view Type, std::string_view LineName = {}) const;
	std::string NewLineName();
	bool IsOurs(std::string_view LineName) const { return LineName.substr(0, Prefix.size()) == Prefix; }
	std::string Open(std::string_view Type, std::string_view Text, const AudioFormat& Format, std::string_view Key,
		std::string_view Packed);
	void SetField(std::string_view Name, std::string Packed);

	// For the Session.
	std::string Subscribe();
	void Receive(const Value& Item, const std::vector<int>& BoneOrder);
	void ReceiveError(const Value& Item);
	void Wait(double DeltaS, bool bHopeless);
	void Collect(std::vector<std::string>& Items);
	void Leave(std::vector<std::string>& Items);
	void Lose();

	Subscription Settings;
	/** What our lines' names begin with, and how many there have been. */
	const std::string Prefix = NewUniqueName();
	int LineCount = 0;
	std::vector<Request> Requests;
	/** Changes that the daemon has yet to report back, and the direction as it last did. */
	std::vector<Field> Fields;
	std::string Direction;
	bool bConnected = false, bUrgent = false;
	/** Why the daemon has no room for this character, or empty. */
	std::string Refusal;
	/** Set from a refusal until the subscription is sent again. */
	bool bRetry = false;
	double UntilRetryS = 0;
};
} // namespace Kinesic
