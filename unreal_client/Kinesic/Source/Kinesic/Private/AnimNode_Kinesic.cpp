#include "AnimNode_Kinesic.h"

#include "Animation/AnimInstance.h"
#include "Animation/AnimInstanceProxy.h"
#include "BoneIndices.h"
#include "Components/SkeletalMeshComponent.h"
#include "GameFramework/Actor.h"
#include "KinesicCharacter.h"
#include "KinesicCore/Player.h"
#include "KinesicCore/Retargeter.h"
#include "KinesicText.h"
#include "KinesicTransforms.h"
#include "ReferenceSkeleton.h"

struct FKinesicNodeState
{
	// Of the mesh. Poser is null if it is no humanoid. Asset is weak, since a new mesh may get a collected one's address.
	TWeakObjectPtr<UObject> Asset;
	std::unique_ptr<Kinesic::Retargeter> Poser;
	FName HeadBone;
	/** By the mesh's bone index. A bone that the level of detail drops stays at rest. */
	std::vector<Kinesic::Transform> Rest, Locals;
	std::vector<int32> PoseIndices;

	// Copied on the game thread, for the worker.
	TWeakObjectPtr<UKinesicCharacter> Character;
	Kinesic::Pose Gesture;
	float Fade = 0, LookAtWeight = 0;
	Kinesic::Vec3 LookDirection;

	std::string Calibrate(const FReferenceSkeleton& Skeleton, EKinesicBonePreset Preset, const TMap<FName, FName>& Overrides);
};

std::string FKinesicNodeState::Calibrate(
	const FReferenceSkeleton& Skeleton, EKinesicBonePreset Preset, const TMap<FName, FName>& Overrides)
{
	Poser = nullptr;
	Rest.clear();
	std::vector<std::string> Names;
	std::vector<Kinesic::RigNode> Nodes;
	for (int32 Bone = 0; Bone < Skeleton.GetNum(); ++Bone)
	{
		Names.push_back(Kinesic::ToUtf8(Skeleton.GetBoneName(Bone).ToString()));
		Rest.push_back(Kinesic::ToCore(Skeleton.GetRefBonePose()[Bone]));
		Nodes.push_back({Skeleton.GetParentIndex(Bone), Rest.back()});
	}
	Kinesic::BoneMap Map = Kinesic::MapBones(Names, static_cast<Kinesic::BonePreset>(Preset));
	for (const auto& Override : Overrides)
	{
		const std::string Key = Kinesic::ToUtf8(Override.Key.ToString().TrimStartAndEnd());
		const int Bone = Kinesic::Bones::Find(Key);
		const int32 Node = Override.Value.IsNone() ? INDEX_NONE : Skeleton.FindBoneIndex(Override.Value);
		if (Bone < 0)
		{
			return Key + " is not a humanoid bone";
		}
		if (Node < 0 && !Override.Value.IsNone())
		{
			return "it has no bone named " + Kinesic::ToUtf8(Override.Value.ToString());
		}
		for (int& Taken : Map)
		{
			Taken = Taken == Node ? -1 : Taken;
		}
		Map[Bone] = Node;
	}
	Kinesic::Rig Calibrated;
	const std::string Fault = Calibrated.Calibrate(Nodes, Map);
	if (Fault.empty())
	{
		Poser = std::make_unique<Kinesic::Retargeter>(std::move(Calibrated));
		HeadBone = Skeleton.GetBoneName(Map[Kinesic::Bones::Head]);
		Locals = Rest;
	}
	return Fault;
}

FKinesicNodeState& FAnimNode_Kinesic::GetState()
{
	if (!State)
	{
		State = std::make_shared<FKinesicNodeState>();
	}
	return *State;
}

void FAnimNode_Kinesic::Initialize_AnyThread(const FAnimationInitializeContext& Context)
{
	FAnimNode_Base::Initialize_AnyThread(Context);
	Source.Initialize(Context);
}

void FAnimNode_Kinesic::CacheBones_AnyThread(const FAnimationCacheBonesContext& Context)
{
	Source.CacheBones(Context);
	FKinesicNodeState& Own = GetState();
	const FBoneContainer& Container = Context.AnimInstanceProxy->GetRequiredBones();
	if (!Container.IsValid())
	{
		Own.Asset = nullptr;
		Own.Poser = nullptr;
		return;
	}
	// This also runs at every change of the level of detail, which needs no new calibration.
	const FReferenceSkeleton& Skeleton = Container.GetReferenceSkeleton();
	if (Own.Asset.Get() != Container.GetAsset() || static_cast<int32>(Own.Rest.size()) != Skeleton.GetNum())
	{
		Own.Asset = Container.GetAsset();
		if (const std::string Fault = Own.Calibrate(Skeleton, Preset, BoneOverrides); !Fault.empty())
		{
			UE_LOG(LogKinesic, Warning, TEXT("%s cannot gesture: %s. See Bone Overrides on the Kinesic Gestures node."),
				*GetNameSafe(Own.Asset.Get()), *Kinesic::ToUnreal(Fault));
		}
	}
	if (Own.Poser)
	{
		Own.PoseIndices.resize(Own.Rest.size());
		for (const int Node : Own.Poser->GetUsedNodes())
		{
			Own.PoseIndices[Node] = Container.MakeCompactPoseIndex(FMeshPoseBoneIndex(Node)).GetInt();
		}
	}
}

void FAnimNode_Kinesic::PreUpdate(const UAnimInstance* InAnimInstance)
{
	FKinesicNodeState& Own = GetState();
	if (const AActor* Actor = Own.Character.IsValid() ? nullptr : InAnimInstance->GetOwningActor())
	{
		Own.Character = Actor->FindComponentByClass<UKinesicCharacter>();
	}
	const UKinesicCharacter* Character = Own.Character.Get();
	const Kinesic::Player* Playback = Character && Own.Poser ? Character->GetPlayback() : nullptr;
	Own.Fade = Own.LookAtWeight = 0;
	if (!Playback)
	{
		return;
	}
	Own.Gesture = Playback->GetPose();
	Own.Fade = Playback->GetWeight();
	FVector Point;
	Own.LookAtWeight = Character->GetLook(Point);
	if (Own.LookAtWeight > 0)
	{
		const USkeletalMeshComponent* Mesh = InAnimInstance->GetSkelMeshComponent();
		Own.LookDirection =
			Kinesic::ToCore(Mesh->GetComponentTransform().InverseTransformVector(Point - Mesh->GetSocketLocation(Own.HeadBone)));
	}
}

void FAnimNode_Kinesic::Update_AnyThread(const FAnimationUpdateContext& Context)
{
	GetEvaluateGraphExposedInputs().Execute(Context);
	Source.Update(Context);
}

void FAnimNode_Kinesic::Evaluate_AnyThread(FPoseContext& Output)
{
	Source.Evaluate(Output);
	FKinesicNodeState& Own = GetState();
	const float Share = Kinesic::Clamped(Alpha, 0.0f, 1.0f);
	const Kinesic::Blend Settings{Share * Own.Fade, Spine, Head, {LeftArm, RightArm}, {LeftFingers, RightFingers},
		ArmSpacingDeg, Share * Own.LookAtWeight, Own.LookDirection};
	if (!Own.Poser || !(Settings.Weight > 0 || Settings.LookAtWeight > 0))
	{
		return;
	}
	for (const int Node : Own.Poser->GetUsedNodes())
	{
		const int32 Index = Own.PoseIndices[Node];
		Own.Locals[Node] = Index < 0 ? Own.Rest[Node] : Kinesic::ToCore(Output.Pose[FCompactPoseBoneIndex(Index)]);
	}
	Own.Poser->Apply(Own.Gesture, Settings, Own.Locals.data());
	for (const int Node : Own.Poser->GetUsedNodes())
	{
		if (const int32 Index = Own.PoseIndices[Node]; Index >= 0)
		{
			Kinesic::WriteBack(Own.Locals[Node], Output.Pose[FCompactPoseBoneIndex(Index)]);
		}
	}
}

void FAnimNode_Kinesic::GatherDebugData(FNodeDebugData& DebugData)
{
	DebugData.AddDebugItem(DebugData.GetNodeName(this) + FString::Printf(TEXT("(Weight: %.2f)"), Alpha * GetState().Fade));
	Source.GatherDebugData(DebugData);
}
