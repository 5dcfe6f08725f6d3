// A game of one actor on the stand-in engine: its frame loop, mixer and animation.
#pragma once

#include "AnimNode_Kinesic.h"
#include "Animation/AnimInstance.h"
#include "Animation/AnimInstanceProxy.h"
#include "Components/AudioComponent.h"
#include "Components/SkeletalMeshComponent.h"
#include "Engine/GameInstance.h"
#include "Engine/World.h"
#include "GameFramework/Actor.h"
#include "KinesicCharacter.h"
#include "KinesicVoice.h"
#include "Misc/App.h"
#include "WebSocketsModule.h"

#include <utility>

#define EXPECT(Condition) ((Condition) ? void() : Fail(__LINE__, #Condition))

[[noreturn]] inline void Fail(int Line, const char* Condition)
{
	for (const std::string& Entry : MockLog)
	{
		std::puts(Entry.c_str());
	}
	std::printf("line %d: %s\n", Line, Condition);
	std::fflush(stdout);
	_exit(1);
}

inline bool Logged(const char* Part)
{
	return std::any_of(MockLog.begin(), MockLog.end(), [=](const std::string& Entry) { return Entry.find(Part) != Entry.npos; });
}

/** Lets a frame's time pass, really or not, and serves the socket. */
inline void PassFrame(bool bRealTime)
{
	FApp::MockDeltaTime = 1 / 60.0;
	if (bRealTime)
	{
		usleep(16000);
	}
	if (const std::shared_ptr<IWebSocket> Socket = FWebSocketsModule::MockLatest.lock())
	{
		Socket->MockPoll();
	}
}

/** Shaped like Manny: an A-pose, five vertebrae, two neck bones, metacarpals and twist bones, and any bone axes. */
inline FReferenceSkeleton MakeMannequin()
{
	FReferenceSkeleton Skeleton;
	TArray<FTransform> Model;
	const auto Add = [&](const std::string& Name, int32 Parent, FVector OffsetCm)
	{
		const double Index = Model.Num();
		const FTransform Above = Parent < 0 ? FTransform() : Model[Parent];
		const FQuat Axes = FQuat(std::sin(Index), std::cos(2 * Index), 0.4, 0.5).GetNormalized();
		Model.Add(FTransform(Axes, Above.GetTranslation() + OffsetCm, FVector(2, 2, 2)));
		Skeleton.MockNames.Add(TEXT(Name.c_str()));
		Skeleton.MockParents.Add(Parent);
		return Skeleton.MockPose.Add(Model[Model.Num() - 1].GetRelativeTransform(Above));
	};
	const int32 Pelvis = Add("pelvis", Add("root", -1, {0, 0, 0}), {0, 0, 95});
	int32 Chest = Pelvis;
	for (const char* Number : {"1", "2", "3", "4", "5"})
	{
		Chest = Add(std::string("spine_0") + Number, Chest, {0, 0, 9});
	}
	for (const double Sign : {1, -1})
	{
		const std::string Side = Sign > 0 ? "_l" : "_r";
		const int32 Upper = Add("upperarm" + Side, Add("clavicle" + Side, Chest, {2 * Sign, 0, 6}), {16 * Sign, 0, -2});
		Add("upperarm_twist_01" + Side, Upper, {6 * Sign, 0, -7});
		const int32 Hand = Add("hand" + Side, Add("lowerarm" + Side, Upper, {18 * Sign, 0, -21}), {13 * Sign, 15, -15});
		for (const std::string Finger : {"index", "pinky"})
		{
			const int32 Palm = Add(Finger + "_metacarpal" + Side, Hand, {Sign, Finger == "index" ? 4.0 : 1.0, -2});
			Add(Finger + "_02" + Side, Add(Finger + "_01" + Side, Palm, {3 * Sign, 3, -4}), {Sign, 2, -3});
		}
		Add("thigh" + Side, Pelvis, {10 * Sign, 0, -3});
	}
	Add("head", Add("neck_02", Add("neck_01", Chest, {0, 0, 12}), {0, 0, 5}), {0, 0, 5});
	return Skeleton;
}

struct Game
{
	explicit Game(bool bInRealTime) : bRealTime(bInRealTime)
	{
		World->MockGame = NewObject<UGameInstance>(nullptr);
		World->MockGame->MockSubsystem = Subsystem;
		Subsystem->OnError.MockBind([this](auto& Code, auto&) { Events.push_back("error " + Code.Mock); });
		Guard->OnError.MockBind([this](auto& Code, auto&) { Events.push_back("error " + Code.Mock); });
		Guard->OnLineStarted.MockBind([this](auto&, auto&) { Events.push_back("started"); });
		Guard->OnWord.MockBind([this](auto&, auto& Text) { Events.push_back(Text.Mock); });
		Guard->OnGesture.MockBind([this](auto&, auto& Name) { Gestures.push_back(Name.Mock); });
		const char* const Reasons[] = {"finished", "interrupted", "failed"};
		Guard->OnLineEnded.MockBind([=](auto&, auto Reason) { Events.push_back(Reasons[static_cast<int>(Reason)]); });
		Mesh->MockLocate = [this](FName Bone) { return (Model(Bone.Mock.Mock) * Mesh->MockTransform).GetTranslation(); };
		FSubsystemCollectionBase Collection;
		Subsystem->Initialize(Collection);
		Node.Initialize_AnyThread({{&Proxy}});
		SetMesh();
	}

	~Game()
	{
		Guard->EndPlay(EEndPlayReason::Quit);
		Subsystem->Deinitialize();
	}

	/** A new mesh, without the bones whose names hold Dropped. */
	void SetMesh(const char* Dropped = "?")
	{
		Proxy.Mock = {NewObject<UObject>(nullptr, TEXT("SKM_Manny")), MakeMannequin(), {}};
		for (int32 Bone = 0; Bone < Proxy.Mock.MockSkeleton.GetNum(); ++Bone)
		{
			if (Proxy.Mock.MockSkeleton.GetBoneName(Bone).Mock.Mock.find(Dropped) == std::string::npos)
			{
				Proxy.Mock.MockRequired.push_back(Bone);
			}
		}
		Node.CacheBones_AnyThread({{&Proxy}});
		Animate();
	}

	void Animate()
	{
		Node.PreUpdate(Instance);
		Node.Update_AnyThread({{&Proxy}});
		Output.Pose.Mock.Reset();
		for (const int32 Bone : Proxy.Mock.MockRequired)
		{
			Output.Pose.Mock.Add(Proxy.Mock.MockSkeleton.GetRefBonePose()[Bone]);
		}
		Node.Evaluate_AnyThread(Output);
	}

	/** Takes blocks of 1,024 samples at 48 kHz. A sound asset plays at SoundSpeed, and reports how far it is. */
	void Mix()
	{
		UAudioComponent* Speaker = Guard->AudioComponent;
		const bool bPlaying = Speaker && Speaker->IsPlaying() && !Speaker->MockPaused && !World->IsPaused();
		for (Owed = bPlaying ? Owed + 800 : 0; Owed > 0; Owed -= 1024)
		{
			if (UKinesicVoice* Voice = Cast<UKinesicVoice>(Speaker->MockSound))
			{
				TArray<uint8> Block;
				EXPECT(Voice->OnGeneratePCMAudio(Block, 1024) == 1024 && Block.Num() == 2048 && Voice->MockRate == 48000);
				const int16* Samples = reinterpret_cast<const int16*>(Block.GetData());
				std::copy_if(Samples, Samples + 1024, std::back_inserter(Heard), [](int16 Sample) { return Sample != 0; });
			}
			else if (const USoundWave* Wave = Cast<USoundWave>(Speaker->MockSound))
			{
				SoundS = SoundSpeed * static_cast<float>(Speaker->MockSamples) / 48000;
				Speaker->OnAudioPlaybackPercentNative.Broadcast(Speaker, Wave, std::min(SoundS / Wave->Duration, 1.0f));
				Speaker->MockPlaying = SoundS < Wave->Duration;
			}
			Speaker->MockSamples += 1024;
		}
	}

	void Frame()
	{
		PassFrame(bRealTime);
		Mix();
		if (!World->IsPaused() || Guard->PrimaryComponentTick.bTickEvenWhenPaused)
		{
			// In slow motion, which must not slow the speech.
			Guard->TickComponent(1 / 120.0f, LEVELTICK_All, nullptr);
		}
		Animate();
		FTSTicker::GetCoreTicker().Mock(1 / 60.0f);
	}

	void Run(double Seconds)
	{
		for (int Left = static_cast<int>(Seconds * 60); Left > 0; --Left)
		{
			Frame();
		}
	}

	template <typename Test> bool RunUntil(Test IsDone)
	{
		for (int Left = 60 * 60; Left > 0 && !IsDone(); --Left)
		{
			Frame();
		}
		return IsDone();
	}

	/** Runs until as many events have come as Expected has words, and compares them. */
	bool Fires(const std::string& Expected)
	{
		std::string Fired;
		RunUntil([&]
		{
			for (const std::string& Event : std::exchange(Events, {}))
			{
				Fired += (Fired.empty() ? "" : " ") + Event;
			}
			return std::count(Fired.begin(), Fired.end(), ' ') >= std::count(Expected.begin(), Expected.end(), ' ') && !Fired.empty();
		});
		MockLog.push_back("fired: " + Fired);
		return Fired == Expected;
	}

	float PositionS() const
	{
		FString Line;
		float Seconds = 0;
		return Guard->GetCurrentLine(Line, Seconds), Seconds;
	}

	FTransform Model(const std::string& Name)
	{
		const FReferenceSkeleton& Skeleton = Proxy.Mock.MockSkeleton;
		FTransform Whole;
		for (int32 Bone = Skeleton.FindBoneIndex(TEXT(Name.c_str())); Bone >= 0; Bone = Skeleton.GetParentIndex(Bone))
		{
			Whole = Whole * Output.Pose[Proxy.Mock.MakeCompactPoseIndex(FMeshPoseBoneIndex(Bone))];
		}
		return Whole;
	}

	FVector Direction(const std::string& From, const std::string& To)
	{
		return (Model(To).GetTranslation() - Model(From).GetTranslation()).GetSafeNormal();
	}

	bool bRealTime;
	UWorld* World = NewObject<UWorld>(nullptr);
	UKinesicSubsystem* Subsystem = NewObject<UKinesicSubsystem>(nullptr);
	AActor* Actor = NewObject<AActor>(World, TEXT("BP_Guard"));
	UKinesicCharacter* Guard = NewObject<UKinesicCharacter>(Actor);
	USkeletalMeshComponent* Mesh = NewObject<USkeletalMeshComponent>(Actor);
	UAnimInstance* Instance = NewObject<UAnimInstance>(Mesh);
	FAnimNode_Kinesic Node;
	FAnimInstanceProxy Proxy;
	FPoseContext Output;
	std::vector<std::string> Events, Gestures;
	std::vector<int16> Heard;
	int Owed = 0;
	float SoundSpeed = 1, SoundS = 0;
};
