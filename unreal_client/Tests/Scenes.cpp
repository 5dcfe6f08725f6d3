// The plugin's life cycle on the stand-in engine. The first argument names a scene.
#include "Game.h"
#include "HAL/PlatformProcess.h"
#include "KinesicClip.h"
#include "KinesicClipFactory.h"
#include "KinesicSettings.h"
#include "Misc/AutomationTest.h"
#include "Misc/CommandLine.h"
#include "Misc/FileHelper.h"
#include "Misc/Parse.h"

static FString Argument(const char* Key)
{
	FString Found;
	EXPECT(FParse::Value(FCommandLine::Get(), TEXT(Key), Found));
	return Found;
}

static UKinesicClip* Import(const char* Key, const char* Path = "")
{
	bool bCanceled = false;
	return Cast<UKinesicClip>(NewObject<UKinesicClipFactory>(nullptr)->FactoryCreateFile(
		nullptr, nullptr, TEXT(Path), RF_NoFlags, Argument(Key), nullptr, nullptr, bCanceled));
}

static void Importing()
{
	EXPECT(!Import("Wav=") && Logged("not a .kinesic clip"));
	UKinesicClip* Clip = Import("Clip=");
	EXPECT(Clip && Clip->DurationS == 2);
	UKinesicClipFactory Factory;
	TArray<FString> Paths;
	EXPECT(!Factory.CanReimport(&Factory, Paths) && Factory.CanReimport(Clip, Paths) && Paths[0] == Argument("Clip="));
	EXPECT(Factory.Reimport(Clip) == EReimportResult::Succeeded);
	Paths[0] = Argument("Wav=");
	Factory.SetReimportPaths(Clip, Paths);
	EXPECT(Factory.Reimport(Clip) == EReimportResult::Failed && Clip->Unpack());
}

/** The clip lasts 2 s, and points the left arm forward. */
static void BakedLines()
{
	Game Level(false);
	UKinesicCharacter& Guard = *Level.Guard;
	UKinesicClip* Clip = Import("Clip=", "/Game/Gestures/gate/halt_1.halt_1");
	NewObject<USoundWave>(nullptr, TEXT("/Game/Voices/gate/halt_1.halt_1"))->Duration = 1.2f;
	const auto ArmForward = [&Level] { return Level.Direction("upperarm_l", "hand_l").Y; };
	const double AtRest = ArmForward();

	// Before its own BeginPlay, and with a sound that falls behind the game's time.
	Level.SoundSpeed = 0.8f;
	Guard.PlayLine(TEXT(" gate\\halt 1"), 0.3f);
	Guard.BeginPlay();
	EXPECT(Level.Mesh->MockAfter == &Guard && Guard.PrimaryComponentTick.bCanEverTick);
	Level.Run(0.2);
	EXPECT(!Guard.AudioComponent);
	Level.Run(1.2);
	EXPECT(std::fabs(Level.PositionS() - (0.3f + Level.SoundS - Guard.LatencyS)) < 1 / 30.0f && ArmForward() > 0.9999);
	const float PausedAtS = Level.PositionS();
	Level.World->MockPaused = true;
	Level.Run(1);
	Level.World->MockPaused = false;
	Guard.SetPaused(true);
	Level.Run(1);
	EXPECT(Level.PositionS() == PausedAtS && Guard.AudioComponent->MockPaused);
	Guard.SetPaused(false);
	EXPECT(Level.Fires("started Halt! 止まれ finished") && Level.Gestures == std::vector<std::string>{"stop"});
	Level.Run(0.6);
	EXPECT(ArmForward() == AtRest);

	Guard.PlayLine(TEXT("gate/halt_1"));
	Level.Run(0.4);
	EXPECT(Guard.AudioComponent->IsPlaying());
	Guard.Interrupt();
	EXPECT(Level.Fires("started Halt! interrupted") && !Guard.AudioComponent->IsPlaying());
	Guard.PlayLine(TEXT("gate/nothing"));
	EXPECT(Level.Fires("error input failed") && Logged("/Game/Gestures/gate/nothing.nothing"));
	Guard.Play(nullptr);
	EXPECT(Level.Fires("error input failed"));
	Guard.Say(TEXT("Anyone?"));
	EXPECT(Level.Fires("error connection failed"));

	// Sequencer's clock.
	const FString Line = Guard.Play(Clip);
	for (const float PositionS : {1.8f, 0.5f, 0.5f, 0.45f})
	{
		Guard.SetLinePosition(Line, PositionS);
		Level.Frame();
		EXPECT(Level.PositionS() == PositionS);
	}

	// A handler destroys the actor, and later it streams in again.
	Level.Events.clear();
	Guard.OnWord.MockBind([&Guard](auto&, auto&) { Guard.EndPlay(EEndPlayReason::Destroyed); });
	EXPECT(Level.Fires("止まれ") && Guard.Play(Clip).IsEmpty() && ArmForward() == AtRest);
	Guard.OnWord.RemoveAll(nullptr);
	Guard.BeginPlay();
	Guard.Play(Clip);
	EXPECT(Level.Fires("started finished"));
}

static void AnimNode()
{
	Game Level(false);
	UKinesicCharacter& Guard = *Level.Guard;
	FAnimNode_Kinesic& Node = Level.Node;
	const auto ArmForward = [&Level] { return Level.Animate(), Level.Direction("upperarm_l", "lowerarm_l").Y; };
	const FQuat HeadAtRest = Level.Model("head").GetRotation();
	const auto Gaze = [&] { return (Level.Model("head").GetRotation() * HeadAtRest.Inverse()).RotateVector({0, 1, 0}); };
	Guard.BeginPlay();

	// The template turns the mesh so that its +Y is the actor's +X.
	Level.Mesh->MockTransform = FTransform(FQuat(0, 0, -1, 1).GetNormalized(), {500, 0, 0});
	Guard.LookAtTarget = NewObject<USceneComponent>(Level.Actor);
	Guard.LookAtTarget->MockTransform.SetTranslation({800, -300, 162});
	Level.Run(1);
	EXPECT((Gaze() - FVector(1, 1, 0).GetSafeNormal()).Size() < 0.01);
	Guard.LookAtTarget = nullptr;
	Level.Run(0.2);
	EXPECT(Gaze().X > 0.1 && Gaze().X < 0.7);
	Level.Run(1);
	EXPECT(std::fabs(Gaze().X) < 1e-6);

	Guard.Play(Import("Clip="));
	Level.Run(0.5);
	EXPECT(ArmForward() > 0.9999 && Level.Direction("index_01_l", "index_02_l").Y > 0.9999);
	EXPECT(Level.Direction("upperarm_r", "hand_r").Z < -0.9999 && Level.Model("hand_r").GetScale3D().X == 2);
	Node.ArmSpacingDeg = 30;
	Node.LeftArm = 0;
	EXPECT(std::fabs(ArmForward()) < 1e-4 && std::fabs(Level.Direction("upperarm_r", "hand_r").X + 0.5) < 1e-3);
	Node.LeftArm = 1;
	Node.Alpha = 0.5f;
	EXPECT(ArmForward() > 0.3 && ArmForward() < 0.9);
	Node.Alpha = 1;
	for (const char* Dropped : {"twist", "index", "pinky_02"})
	{
		Level.SetMesh(Dropped);
		EXPECT(ArmForward() > 0.9999);
	}

	// Another mesh of as many bones, at the address of one that was collected.
	++Level.Proxy.Mock.MockAsset->MockSerial;
	FReferenceSkeleton& Skeleton = Level.Proxy.Mock.MockSkeleton;
	Skeleton.MockPose[Skeleton.FindBoneIndex(TEXT("lowerarm_l"))].SetTranslation({10, 0, 0});
	Node.CacheBones_AnyThread({{&Level.Proxy}});
	EXPECT(ArmForward() > 0.9999);

	EXPECT(MockLog.empty());
	Node.Preset = EKinesicBonePreset::Mixamo;
	Level.SetMesh();
	EXPECT(std::fabs(ArmForward()) < 1e-4 && Logged("SKM_Manny cannot gesture: found no bone for hips, spine, leftUpperArm"));
	Node.Preset = EKinesicBonePreset::MetaHuman;
	const char* const Overrides[][3] = {{"leftPaw", "hand_l", "leftPaw is not a humanoid bone"},
		{"lefthand", "paw_l", "no bone named paw_l"}, {"leftHand", "", "found no bone for leftHand."}};
	for (const auto& [Key, Bone, Complaint] : Overrides)
	{
		Node.BoneOverrides.Mock = {{TEXT(Key), TEXT(Bone)}};
		Level.SetMesh();
		EXPECT(Logged(Complaint));
	}
	Node.BoneOverrides.Mock = {{TEXT("LeftUpperArm"), TEXT("clavicle_l")}};
	Level.SetMesh();
	EXPECT(Level.Direction("clavicle_l", "lowerarm_l").Y > 0.9999);
}

/** With a real daemon, which the subsystem starts. */
static void LiveLines()
{
	GetMutableDefault<UKinesicSettings>()->DaemonExecutable = FString(TEXT("\"")) + Argument("KinesicDaemon=") + TEXT("\" ");
	GetMutableDefault<UKinesicSettings>()->DaemonArguments = TEXT("--backend cpu");
	GetMutableDefault<UKinesicSettings>()->Token = TEXT("sesame");
	{
		Game Level(true);
		UKinesicCharacter& Guard = *Level.Guard;
		Guard.CharacterName = TEXT("guard");
		// With some seeds the wave ends with the arm as far out as it is at rest.
		Guard.Seed = 2;
		Guard.Style = TEXT("Excited ");
		Guard.BeginPlay();
		Guard.SetMood(0.5f, 2, 0);
		Guard.SetHands(EKinesicHand::Left, EKinesicHand::Neither);
		Guard.SetGestureRules({}, false);
		EXPECT(Level.RunUntil([&] { return Level.Subsystem->IsConnected(); }));
		EXPECT(Level.Subsystem->GetGestureNames().Num() > 10 && Level.Subsystem->GetStyleNames()[0] == TEXT("neutral"));

		USoundWave* Wave = NewObject<USoundWave>(nullptr, TEXT("Hello"));
		Wave->SetSampleRate(24000);
		Wave->NumChannels = 2;
		Wave->MockSamples.assign(2 * 24000, 0.25f);
		Guard.Say(TEXT("Hello"), Wave);
		EXPECT(Level.Fires("error input failed") && Logged("to say Hello, set its Loading Behavior Override"));
		Wave->MockLoading = ESoundWaveLoadingBehavior::ForceInline;
		Wave->MockUndecodable = 24000;
		Guard.Say(TEXT("Hello"), Wave);
		EXPECT(Level.Fires("error input failed") && Logged("cannot decode Hello"));
		Wave->MockUndecodable = 0;
		int32 LipSyncSamples = 0;
		Guard.OnAudio.MockBind([&](auto&, const TArray<uint8>& Pcm16, int32 SampleRate, float StartS, float DelayS)
		{
			EXPECT(SampleRate == 24000 && std::lround(StartS * 24000) == LipSyncSamples);
			EXPECT(DelayS > 0 && DelayS < StartS + 0.4f);
			LipSyncSamples += Pcm16.Num() / 2;
		});
		Guard.Say(TEXT("[wave] Grüß dich"), Wave);
		EXPECT(Level.Fires("started Grüß dich finished") && Level.Gestures == std::vector<std::string>{"wave"});
		// All but the resampler's edges, of which a stall would make more.
		EXPECT(LipSyncSamples == 24000 && std::count(Level.Heard.begin(), Level.Heard.end(), 8192) > 47800);
		EXPECT(std::fabs(Level.Direction("upperarm_l", "lowerarm_l").X - 18 / std::hypot(18, 21)) > 1e-3);
		Guard.OnAudio.RemoveAll(nullptr);

		// Where another program plays the voice, lip-sync still gets it.
		Guard.bPlayAudio = false;
		Level.Heard.clear();
		Guard.OnAudio.MockBind([&](auto&, const TArray<uint8>& Pcm16, auto...) { LipSyncSamples += Pcm16.Num() / 2; });
		Guard.Say(TEXT("Hush"), Wave);
		EXPECT(Level.Fires("started Hush finished") && Level.Heard.empty() && LipSyncSamples == 48000);
		Guard.OnAudio.RemoveAll(nullptr);
		Guard.bPlayAudio = true;

		// A clip takes over from the voice without waiting for its clock, and a line waits for the clip.
		const FString Clip = Guard.Play(Import("Clip="));
		TArray<uint8> File;
		EXPECT(FFileHelper::LoadFileToArray(File, *Argument("Wav=")));
		Guard.SayFile(FString(), File);
		Level.Run(0.5);
		EXPECT(std::fabs(Level.PositionS() - 0.5f) < 0.04f);
		Guard.SetLinePosition(Clip, 1.9f);
		EXPECT(Level.Fires("started Halt! finished started finished"));

		const FString Line = Guard.Speak(FString(), 16000);
		Guard.Push(Line, File);
		Guard.Close(Line);
		EXPECT(Level.Fires("started finished"));
		EXPECT(Level.RunUntil([&] { return !Guard.AudioComponent->IsPlaying(); }));
		Guard.Gesture(TEXT("nonsense"));
		EXPECT(Level.Fires("error input"));

		// A line does not outlive its actor, to greet the next one of that name.
		Guard.Say(TEXT("Stale. This line is long enough to be going on still."));
		EXPECT(Level.RunUntil([&] { return Level.PositionS() > 0; }));
		Guard.EndPlay(EEndPlayReason::Destroyed);
		Level.Events.clear();
		Guard.BeginPlay();
		Guard.Say(TEXT("Fresh"));
		EXPECT(Level.Fires("started Fresh finished"));

		Guard.Speak(FString());
		Level.Run(0.1);
		kill(FPlatformProcess::MockLatest, SIGKILL);
		EXPECT(Level.RunUntil([&] { return Logged("the daemon has stopped") && Level.Events.size() == 2; }));
		EXPECT(!Level.Subsystem->IsConnected() && std::count(Level.Events.begin(), Level.Events.end(), "interrupted") == 1);
		Level.Events.clear();
		Level.Subsystem->StartDaemon(TEXT("missing"), FString());
		EXPECT(Level.Fires("error daemon") && Logged("cannot run ./missing"));
		Level.Subsystem->StartDaemon(Argument("KinesicDaemon="), TEXT("--backend cpu"));
		EXPECT(Level.RunUntil([&] { return Level.Subsystem->IsConnected(); }));
		Guard.Say(TEXT("Back"));
		EXPECT(Level.Fires("started Back finished"));
		Level.Subsystem->Connect(TEXT(FWebSocketsModule::MockLatest.lock()->MockUrl.c_str()), FString());
		EXPECT(Level.RunUntil([&] { return Logged("needs a token"); }));
	}
	EXPECT(waitpid(-1, nullptr, WNOHANG) == -1 && !FTSTicker::GetCoreTicker().Mock && FWebSocketsModule::MockLatest.expired());
}

/** Does what the editor does for `Automation RunTest`. */
static void SelfTest()
{
	int Failed = 0;
	for (FAutomationTestBase* Test : FAutomationTestBase::MockAll)
	{
		const bool bRan = Test->RunTest(FString());
		for (const auto Latent = std::move(FAutomationTestBase::MockLatent); Latent && !Latent->Update();)
		{
			PassFrame(true);
		}
		Failed += !bRan || !Test->MockErrors.empty();
		std::fputs(Test->MockErrors.c_str(), stdout);
	}
	std::FILE* Report = std::fopen((Argument("ReportExportPath=").Mock + "/index.json").c_str(), "w");
	const int Passed = static_cast<int>(FAutomationTestBase::MockAll.size()) - Failed;
	std::fprintf(Report, "\xef\xbb\xbf{\"succeeded\": %d, \"succeededWithWarnings\": 0, \"failed\": %d}", Passed, Failed);
	std::fclose(Report);
}

int main(int Count, char** Arguments)
{
	for (int At = 1; At < Count; ++At)
	{
		FCommandLine::Mock += FString::MockOf(std::string(Arguments[At]) + "\n");
	}
	// No scene may reach a daemon that it did not start.
	GetMutableDefault<UKinesicSettings>()->Url = FString();
	const std::string Scene = Arguments[1];
	(Scene == "importing" ? Importing : Scene == "baked" ? BakedLines : Scene == "node" ? AnimNode : Scene == "live" ? LiveLines : SelfTest)();
}
