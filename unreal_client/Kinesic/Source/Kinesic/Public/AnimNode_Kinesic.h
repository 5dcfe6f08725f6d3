#pragma once

#include "Animation/AnimNodeBase.h"
#include "CoreMinimal.h"

#include <memory>

#include "AnimNode_Kinesic.generated.h"

struct FKinesicNodeState;

UENUM(BlueprintType)
enum class EKinesicBonePreset : uint8
{
	Auto,
	Manny,
	MetaHuman,
	UE4Mannequin UMETA(DisplayName = "UE4 Mannequin"),
	Mixamo,
	CharacterCreator,
	Biped UMETA(DisplayName = "3ds Max Biped"),
	VRoid UMETA(DisplayName = "VRoid"),
};

/** Adds the spine, neck and head of the actor's Kinesic Character to a pose, and replaces its arms and fingers. */
USTRUCT(BlueprintInternalUseOnly)
struct KINESIC_API FAnimNode_Kinesic : public FAnimNode_Base
{
	GENERATED_BODY()

public:
	virtual void Initialize_AnyThread(const FAnimationInitializeContext& Context) override;
	virtual void CacheBones_AnyThread(const FAnimationCacheBonesContext& Context) override;
	virtual void Update_AnyThread(const FAnimationUpdateContext& Context) override;
	virtual void Evaluate_AnyThread(FPoseContext& Output) override;
	virtual void GatherDebugData(FNodeDebugData& DebugData) override;
	virtual bool HasPreUpdate() const override { return true; }
	virtual void PreUpdate(const UAnimInstance* InAnimInstance) override;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Links")
	FPoseLink Source;

	/** Of all that the node does, the look-at included. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Settings", meta = (PinShownByDefault, ClampMin = 0, ClampMax = 1))
	float Alpha = 1.0f;

	/** Swings hanging arms away from a bulky body, by this many degrees. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Settings", meta = (PinHiddenByDefault, ClampMin = -20, ClampMax = 45))
	float ArmSpacingDeg = 0.0f;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Mask", meta = (PinHiddenByDefault, ClampMin = 0, ClampMax = 1))
	float Spine = 1.0f;

	/** With the neck. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Mask", meta = (PinHiddenByDefault, ClampMin = 0, ClampMax = 1))
	float Head = 1.0f;

	/** From the clavicle to the hand. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Mask", meta = (PinHiddenByDefault, ClampMin = 0, ClampMax = 1))
	float LeftArm = 1.0f;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Mask", meta = (PinHiddenByDefault, ClampMin = 0, ClampMax = 1))
	float RightArm = 1.0f;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Mask", meta = (PinHiddenByDefault, ClampMin = 0, ClampMax = 1))
	float LeftFingers = 1.0f;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Mask", meta = (PinHiddenByDefault, ClampMin = 0, ClampMax = 1))
	float RightFingers = 1.0f;

	UPROPERTY(EditAnywhere, Category = "Bones")
	EKinesicBonePreset Preset = EKinesicBonePreset::Auto;

	/** From a humanoid bone, such as leftHand, to the mesh's own, where the preset is wrong. None leaves a bone out. */
	UPROPERTY(EditAnywhere, Category = "Bones")
	TMap<FName, FName> BoneOverrides;

private:
	FKinesicNodeState& GetState();

	/** Null in the class's default object, so that instances do not share it. */
	std::shared_ptr<FKinesicNodeState> State;
};
