#include "AnimGraphNode_Kinesic.h"

FText UAnimGraphNode_Kinesic::GetNodeTitle(ENodeTitleType::Type TitleType) const
{
	return NSLOCTEXT("Kinesic", "NodeTitle", "Kinesic Gestures");
}

FText UAnimGraphNode_Kinesic::GetTooltipText() const
{
	return NSLOCTEXT("Kinesic", "NodeTooltip", "Lays the gestures of the actor's Kinesic Character over a pose.");
}

FString UAnimGraphNode_Kinesic::GetNodeCategory() const
{
	return TEXT("Kinesic");
}
