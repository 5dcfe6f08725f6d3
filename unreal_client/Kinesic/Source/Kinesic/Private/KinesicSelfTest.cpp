// What only the engine can confirm: that its maths, sockets and processes are as the plugin assumes.
#include "KinesicCore/Retargeter.h"
#include "KinesicLink.h"
#include "KinesicText.h"
#include "KinesicTransforms.h"
#include "Misc/App.h"
#include "Misc/AutomationTest.h"
#include "Misc/CommandLine.h"
#include "Misc/Parse.h"

#if WITH_DEV_AUTOMATION_TESTS

IMPLEMENT_SIMPLE_AUTOMATION_TEST(
	FKinesicAxesTest, "Kinesic.Axes", EAutomationTestFlags::EditorContext | EAutomationTestFlags::ProductFilter)

/** A small mannequin in an A-pose, with turned bone axes, points one arm forward and lets the other hang. */
bool FKinesicAxesTest::RunTest(const FString& Parameters)
{
	const std::vector<std::string> Names{
		"pelvis", "spine_01", "head", "upperarm_l", "lowerarm_l", "hand_l", "upperarm_r", "lowerarm_r", "hand_r"};
	const int Parents[] = {-1, 0, 1, 1, 3, 4, 1, 6, 7};
	const FVector PlacesCm[] = {FVector(0, 0, 95), FVector(0, 0, 110), FVector(0, 0, 160), FVector(18, 0, 145),
		FVector(38, 0, 125), FVector(56, 0, 107), FVector(-18, 0, 145), FVector(-38, 0, 125), FVector(-56, 0, 107)};
	TArray<FTransform> Model;
	std::vector<Kinesic::RigNode> Nodes;
	std::vector<Kinesic::Transform> Locals;
	for (int Node = 0; Node < 9; ++Node)
	{
		Model.Add(FTransform(FQuat(0.3, 0.1 * Node, -0.5, 0.6).GetNormalized(), PlacesCm[Node]));
		Locals.push_back(Kinesic::ToCore(Node == 0 ? Model[0] : Model[Node].GetRelativeTransform(Model[Parents[Node]])));
		Nodes.push_back({Parents[Node], Locals.back()});
	}
	Kinesic::Rig Mannequin;
	if (!TestTrue(TEXT("It calibrates"), Mannequin.Calibrate(Nodes, Kinesic::MapBones(Names, Kinesic::BonePreset::Auto)).empty()))
	{
		return false;
	}

	constexpr float Sine = 0.70710678f;
	Kinesic::Pose Gesture;
	Gesture[Kinesic::Bones::Find("leftUpperArm")] = {0, -Sine, 0, Sine};
	Gesture[Kinesic::Bones::Find("rightUpperArm")] = {0, 0, Sine, Sine};
	Kinesic::Retargeter(Mannequin).Apply(Gesture, Kinesic::Blend(), Locals.data());
	for (int Node = 0; Node < 9; ++Node)
	{
		FTransform Local;
		Kinesic::WriteBack(Locals[Node], Local);
		Model[Node] = Node == 0 ? Local : Local * Model[Parents[Node]];
	}
	const auto Reach = [&Model](int Hand) { return (Model[Hand].GetTranslation() - Model[Hand - 2].GetTranslation()).GetSafeNormal(); };
	TestTrue(TEXT("The left arm points along +Y"), Reach(5).Y > 0.9999);
	TestTrue(TEXT("The right arm hangs along -Z"), Reach(8).Z < -0.9999);
	return true;
}

/** Has a daemon relay a second of sound, with its gestures. */
class FKinesicSayLine : public IAutomationLatentCommand
{
public:
	explicit FKinesicSayLine(FAutomationTestBase* InTest) : Test(InTest)
	{
		FString Executable;
		if (FParse::Value(FCommandLine::Get(), TEXT("KinesicDaemon="), Executable))
		{
			Link.StartDaemon(Executable, TEXT("--backend cpu"));
		}
		else
		{
			Link.Connect(TEXT("ws://127.0.0.1:7447/self-test"), FString());
		}
	}

	virtual bool Update() override
	{
		const double DeltaS = FApp::GetDeltaTime();
		Kinesic::Player& Playback = *Guard->Playback;
		Playback.Settings.bAudioEvents = true;
		Link.Tick(DeltaS);
		Playback.Advance(DeltaS);
		PeakWeight = Kinesic::Most(PeakWeight, Playback.GetWeight());
		std::vector<Kinesic::Event> Events;
		Events.swap(Link.Session.Events);
		Events.insert(Events.end(), Playback.Events.begin(), Playback.Events.end());
		Playback.Events.clear();
		for (const Kinesic::Event& Event : Events)
		{
			if (Event.Kind == Kinesic::EventKind::Connected)
			{
				Guard->Say("[wave] Hello there.", Sent, {"pcm16", 48000});
			}
			else if (Event.Kind == Kinesic::EventKind::Audio)
			{
				Relayed += Event.Content;
			}
			else if (Event.Kind == Kinesic::EventKind::Error)
			{
				Test->AddError(Kinesic::ToUnreal(Event.Content));
				return true;
			}
			else if (Event.Kind == Kinesic::EventKind::LineEnded)
			{
				Test->TestTrue(TEXT("The line finishes"), Event.Subject->Reason == Kinesic::EndReason::Finished);
				Test->TestTrue(TEXT("All its sound comes back"), Relayed.size() == Sent.size());
				Test->TestTrue(TEXT("Its gestures show"), PeakWeight == 1 && Playback.GetPose()[Kinesic::Bones::Find("leftUpperArm")].W < 1);
				return true;
			}
		}
		return !Test->TestTrue(TEXT("A daemon answers within a minute"), (WaitedS += DeltaS) < 60);
	}

private:
	FAutomationTestBase* Test;
	FKinesicLink Link;
	std::shared_ptr<Kinesic::Character> Guard = Link.Session.AddCharacter({"guard"});
	std::string Sent = std::string(96000, '\0'), Relayed;
	float PeakWeight = 0;
	double WaitedS = 0;
};

IMPLEMENT_SIMPLE_AUTOMATION_TEST(
	FKinesicDaemonTest, "Kinesic.Daemon", EAutomationTestFlags::EditorContext | EAutomationTestFlags::ProductFilter)

bool FKinesicDaemonTest::RunTest(const FString& Parameters)
{
	ADD_LATENT_AUTOMATION_COMMAND(FKinesicSayLine(this));
	return true;
}

#endif
