#pragma once

#include "AnimGraphNode_Base.h"
#include "AnimNode_Kinesic.h"
#include "CoreMinimal.h"

#include "AnimGraphNode_Kinesic.generated.h"

UCLASS()
class KINESICGRAPH_API UAnimGraphNode_Kinesic : public UAnimGraphNode_Base
{
	GENERATED_BODY()

public:
	virtual FText GetNodeTitle(ENodeTitleType::Type TitleType) const override;
	virtual FText GetTooltipText() const override;
	virtual FString GetNodeCategory() const override;

	UPROPERTY(EditAnywhere, Category = "Settings")
	FAnimNode_Kinesic Node;
};
